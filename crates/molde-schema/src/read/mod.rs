//! Reads a schema document into a [`Formula`], each part by the rules of its draft.
//!
//! Only what the root can reach is read, and nothing is checked against a meta-schema: real
//! schemas have broken definitions that they never use.

mod containers;
mod dialect;
mod documents;
mod literals;
mod meta_schemas;
mod moves;
mod producers;
mod references;
mod renamed;
mod scalars;
mod unevaluated;
mod waivers;

use rustc_hash::FxHashMap;
use serde_json::Value;

use self::dialect::{Declared, Keywords, declared, drafts_with};
pub(crate) use self::dialect::{Holds, holds, subschemas};
pub(crate) use self::documents::Documents;
pub(crate) use self::producers::Standard;
pub use self::producers::standard_form;
pub(crate) use self::references::refers_only_to_subschemas;
use self::references::{Location, References};
pub(crate) use self::renamed::standard_name;
pub(crate) use self::waivers::Waivers;
use crate::budget::{Budget, check_depth};
use crate::decimal::Decimal;
use crate::error::Fault;
use crate::formula::{Builder, Expr, Formula, ObjectAtom, Term};
use crate::{Options, Warning};

pub(crate) struct ReadSchema<'a> {
    pub(crate) formula: Formula<'a>,
    pub(crate) root: Term,
    pub(crate) remarks: Remarks,
}

/// What the author of a schema may want to be told.
#[derive(Clone, Debug)]
pub(crate) struct Remarks {
    pub(crate) warnings: Vec<Warning>,
    pub(crate) assumptions: Vec<Warning>,
}

pub(crate) fn read<'a>(
    documents: &Documents<'a>,
    options: &Options,
    waivers: &mut Waivers<'a>,
    budget: &mut Budget,
) -> Read<'a, ReadSchema<'a>> {
    let (references, root) = References::new(documents, options.draft);
    let mut reader = Reader {
        formula: Builder::new(),
        references,
        waivers,
        budget,
        deferred: Vec::new(),
        declared: FxHashMap::default(),
        depth: 0,
        ignores_formats: options.ignores_formats,
        warnings: Vec::new(),
        assumptions: Vec::new(),
    };
    let root = reader.defer(root);
    while let Some((location, handle)) = reader.deferred.pop() {
        let term = reader.schema(location)?;
        reader.formula.define(handle, term);
    }
    let formula = reader.formula.finish();
    let formula = formula.map_err(|(fault, at)| (fault, at.unwrap_or(documents.root)))?;

    let assumptions = [documents.assumptions, &documents.warnings(reader.assumptions)].concat();
    let remarks = Remarks { warnings: documents.warnings(reader.warnings), assumptions };
    Ok(ReadSchema { formula, root, remarks })
}

/// A result whose error points at the value that caused it.
pub(crate) type Read<'a, T> = Result<T, (Fault, &'a Value)>;

struct Reader<'a, 'b> {
    formula: Builder<'a>,
    references: References<'a>,
    waivers: &'b mut Waivers<'a>,
    budget: &'b mut Budget,
    /// Targets of references are read from this list, so that long chains need no deep stack.
    deferred: Vec<(Location<'a>, usize)>,
    declared: FxHashMap<(*const Value, usize), Term>,
    depth: usize,
    ignores_formats: bool,
    warnings: Vec<(&'a Value, String)>,
    assumptions: Vec<(&'a Value, String)>,
}

/// A schema object that is being read.
#[derive(Clone, Copy)]
struct Site<'a> {
    location: Location<'a>,
    keywords: Keywords<'a>,
}

impl<'a> Reader<'a, '_> {
    fn defer(&mut self, location: Location<'a>) -> Term {
        *self.declared.entry(location.identity()).or_insert_with(|| {
            let (term, handle) = self.formula.declare();
            self.formula.attribute(term, location.value);
            self.deferred.push((location, handle));
            term
        })
    }

    fn site(&self, location: Location<'a>) -> Option<Site<'a>> {
        let keywords = Keywords::new(location.value.as_object()?, self.references.draft(location));
        Some(Site { location, keywords })
    }

    fn subschema(&mut self, site: Site<'a>, value: &'a Value) -> Read<'a, Term> {
        let location = self.references.child(site.location, value);
        self.nested(value, |reader| reader.schema(location))
    }

    fn subschemas(&mut self, site: Site<'a>, list: &'a Value) -> Read<'a, Vec<Term>> {
        let schemas = list.as_array().ok_or((Fault::expected("an array of schemas"), list))?;
        schemas.iter().map(|schema| self.subschema(site, schema)).collect()
    }

    fn nested<T>(
        &mut self,
        at: &'a Value,
        read: impl FnOnce(&mut Self) -> Read<'a, T>,
    ) -> Read<'a, T> {
        check_depth(self.depth + 1).and_then(|()| self.budget.spend(8)).map_err(|f| (f, at))?;
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn schema(&mut self, location: Location<'a>) -> Read<'a, Term> {
        let mut terms = Vec::new();
        self.unless_waived("", location.value, &mut terms, |it, terms| {
            it.keywords(location, terms)
        })?;
        let term = self.formula.all(terms);
        self.formula.attribute(term, location.value);
        Ok(term)
    }

    /// Adds to `terms` what a subschema asserts.
    fn keywords(&mut self, location: Location<'a>, terms: &mut Vec<Term>) -> Read<'a, ()> {
        let Some(site) = self.site(location) else {
            let expected =
                || (Fault::expected("a schema: an object, `true` or `false`"), location.value);
            let holds = location.value.as_bool().ok_or_else(expected)?;
            terms.extend((!holds).then_some(Term::FALSE));
            return Ok(());
        };
        let exprs_before = self.formula.len();
        for (keyword, value) in site.keywords.all {
            if let Some(loss) = producers::ignored_habit(keyword, value) {
                self.warn_if_declared(site, value, &format!("`{keyword}`, so {loss}"));
            } else if site.keywords.applies(keyword) || keyword == "$schema" {
                self.unless_waived(keyword, value, terms, |reader, terms| {
                    reader.keyword(site, keyword, value, terms)
                })?;
            } else {
                self.warn_of_ignored(site, keyword, value);
                // Ignored properties ask nothing, but a model that is shown them can write them.
                let names = value.as_object().filter(|_| keyword == "properties");
                for name in names.into_iter().flat_map(|names| names.keys()) {
                    terms.push(self.atom(ObjectAtom::Member { name, value: Term::TRUE }));
                }
            }
        }
        let added = (self.formula.len() - exprs_before).min(terms.len());
        self.budget.spend(terms.len() + 8 * added).map_err(|fault| (fault, location.value))
    }

    /// Adds to `terms` what one keyword asserts.
    fn keyword(
        &mut self,
        site: Site<'a>,
        keyword: &'a str,
        value: &'a Value,
        terms: &mut Vec<Term>,
    ) -> Read<'a, ()> {
        let term = match keyword {
            "$schema" => return self.check_dialect(site, value),
            "$ref" | "$dynamicRef" | "$recursiveRef" => {
                let target = self.references.follow(site.location, keyword, value);
                self.defer(target.map_err(|fault| (fault, value))?)
            }
            "allOf" => {
                terms.extend(self.subschemas(site, value)?);
                return Ok(());
            }
            "anyOf" => {
                let options = self.subschemas(site, value)?;
                self.formula.any(options)
            }
            "oneOf" => {
                let options = self.subschemas(site, value)?;
                self.formula.exactly_one(&options)
            }
            "not" => !self.subschema(site, value)?,
            "if" => self.conditional(site, value)?,
            "type" => self.types(site, value)?,
            "const" => self.literals(std::slice::from_ref(value))?,
            "enum" => {
                self.literals(value.as_array().ok_or((Fault::expected("an array"), value))?)?
            }
            "unevaluatedItems" | "unevaluatedProperties" => {
                self.unevaluated(site, keyword, value)?
            }
            _ => {
                terms.extend(self.scalar_keyword(site, keyword, value).map_err(|f| (f, value))?);
                self.array_keyword(site, keyword, value, terms)?;
                return self.object_keyword(site, keyword, value, terms);
            }
        };
        terms.push(term);
        Ok(())
    }

    fn conditional(&mut self, site: Site<'a>, condition: &'a Value) -> Read<'a, Term> {
        let [then, otherwise] = ["then", "else"].map(|keyword| site.keywords.get(keyword));
        if then.is_none() && otherwise.is_none() {
            return Ok(Term::TRUE);
        }
        let condition = self.subschema(site, condition)?;
        let mut case = |condition: Term, branch: Option<&'a Value>| {
            let branch = branch.map_or(Ok(Term::TRUE), |branch| self.subschema(site, branch))?;
            Ok(self.formula.all([condition, branch]))
        };
        let cases = [case(condition, then)?, case(!condition, otherwise)?];
        Ok(self.formula.any(cases))
    }

    fn check_dialect(&mut self, site: Site<'a>, uri: &'a Value) -> Read<'a, ()> {
        match declared(uri.as_str().unwrap_or_default()) {
            Declared::Draft(_) => {}
            Declared::Ancient => {
                let reason = "drafts before 4 are not supported; convert the schema";
                return Err((Fault::unsupported("$schema", reason), uri));
            }
            Declared::Other => {
                self.warn(uri, || {
                    format!("not a known draft; read as draft {}", site.keywords.draft)
                });
            }
        }
        Ok(())
    }

    fn warn_of_ignored(&mut self, site: Site<'a>, keyword: &str, value: &'a Value) {
        const HARMLESS: [&str; 12] = [
            "id",
            "$id",
            "$comment",
            "$defs",
            "definitions",
            "title",
            "description",
            "default",
            "examples",
            "deprecated",
            "readOnly",
            "writeOnly",
        ];
        let draft = site.keywords.draft;
        if HARMLESS.contains(&keyword) {
        } else if drafts_with(keyword).contains(&draft) {
            self.warn(value, || format!("draft {draft} ignores this beside `$ref`; use `allOf`"));
        } else {
            self.warn(value, || format!("draft {draft} has no `{keyword}`, so it is ignored"));
        }
    }

    fn warn_if_declared(&mut self, site: Site<'a>, at: &'a Value, lack: &str) {
        let Keywords { draft, is_declared, .. } = site.keywords;
        if is_declared {
            self.warn(at, || {
                format!("draft {draft} has no {lack}; declare no draft to have it count")
            });
        }
    }

    fn warn(&mut self, at: &'a Value, message: impl FnOnce() -> String) {
        remark(&mut self.warnings, at, message);
    }

    fn add(&mut self, expr: Expr<'a>) -> Term {
        self.formula.add(expr)
    }
}

fn remark<'a>(all: &mut Vec<(&'a Value, String)>, at: &'a Value, message: impl FnOnce() -> String) {
    if all.len() < Warning::MOST && all.iter().all(|(known, _)| !std::ptr::eq(*known, at)) {
        all.push((at, message()));
    }
}

fn number(value: &Value) -> Result<Decimal, Fault> {
    let number = value.as_number().ok_or_else(|| Fault::expected("a number"))?;
    Decimal::parse(&number.to_string()).ok_or_else(|| {
        Fault::TooComplex(format!(
            "a digit lies more than {} places from the point",
            Decimal::REACH
        ))
    })
}

/// Reads a count. One that no output could reach saturates, a little below `u32::MAX`.
fn count(value: &Value) -> Result<u32, Fault> {
    let count = number(value)?.to_count().ok_or_else(|| Fault::expected("a count: 0, 1, 2, …"))?;
    Ok(count.min(u32::MAX - 2))
}

impl<'a> Reader<'a, '_> {
    /// Has `read` add the terms of `part`, which is the value of `keyword` or a piece of that.
    /// If the part is waived, or has to be, one term that asks nothing stands for them all.
    fn unless_waived(
        &mut self,
        keyword: &str,
        part: &'a Value,
        terms: &mut Vec<Term>,
        read: impl FnOnce(&mut Self, &mut Vec<Term>) -> Read<'a, ()>,
    ) -> Read<'a, ()> {
        if let Some((keywords, fault)) = &self.waivers.keywords
            && keywords.contains(&keyword)
        {
            self.waivers.add((part, fault.clone()));
        }
        if !self.waivers.has(part) {
            let before = terms.len();
            let Err((fault, at)) = read(self, terms) else { return Ok(()) };
            let is_fatal = fault == Fault::Interrupted || self.budget.is_used_up();
            if is_fatal || self.waivers.pattern_work.is_none() {
                return Err((fault, at));
            }
            terms.truncate(before);
            self.waivers.add((part, fault));
        }
        terms.push(self.add(Expr::Waived(std::ptr::from_ref(part).addr())));
        Ok(())
    }
}
