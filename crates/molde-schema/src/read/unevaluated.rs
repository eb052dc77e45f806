//! `unevaluatedProperties` and `unevaluatedItems`, rewritten into ordinary atoms.
//!
//! What is evaluated depends on which branches hold. So the keyword becomes a choice between
//! *cases*, each saying "these branches hold, and whatever they leave satisfies the keyword's
//! schema". Evaluating more only weakens that demand, so a case need not say which branches fail.

use serde_json::Value;

use super::references::Location;
use super::{Read, Reader, Site};
use crate::Draft;
use crate::formula::{ArrayAtom, Expr, Term};

#[derive(Clone, Default, PartialEq)]
struct Case<'a> {
    conditions: Vec<Term>,
    evaluated: Evaluated<'a>,
}

#[derive(Clone, Default, PartialEq)]
struct Evaluated<'a> {
    everything: bool,
    names: Vec<&'a str>,
    leading_items: u32,
    /// Keys that match one of these patterns, or items that satisfy one of these `contains`.
    matching: Vec<Term>,
}

#[derive(Clone, Copy, PartialEq)]
enum Parts {
    Members,
    Items,
}

impl<'a> Case<'a> {
    fn and(&self, other: &Self) -> Self {
        let (a, b) = (&self.evaluated, &other.evaluated);
        let evaluated = Evaluated {
            everything: a.everything || b.everything,
            names: [a.names.as_slice(), &b.names].concat(),
            leading_items: a.leading_items.max(b.leading_items),
            matching: [a.matching.as_slice(), &b.matching].concat(),
        };
        Self { conditions: [self.conditions.as_slice(), &other.conditions].concat(), evaluated }
    }

    fn size(&self) -> usize {
        8 + self.conditions.len() + 2 * self.evaluated.names.len() + self.evaluated.matching.len()
    }
}

impl<'a> Reader<'a, '_> {
    pub(super) fn unevaluated(
        &mut self,
        site: Site<'a>,
        keyword: &str,
        schema: &'a Value,
    ) -> Read<'a, Term> {
        let parts = if keyword == "unevaluatedItems" { Parts::Items } else { Parts::Members };
        let value = self.subschema(site, schema)?;
        let mut options = Vec::new();
        for Case { mut conditions, evaluated } in self.cases(site, parts)? {
            let matching = self.formula.any(evaluated.matching);
            conditions.push(match parts {
                _ if evaluated.everything => Term::TRUE,
                Parts::Members => self.members(!matching, evaluated.names, value),
                Parts::Items => {
                    let value = self.formula.any([matching, value]);
                    self.add(Expr::Array(ArrayAtom::Items { from: evaluated.leading_items, value }))
                }
            });
            options.push(self.formula.all(conditions));
        }
        Ok(self.formula.any(options))
    }

    /// What the keywords at `site` evaluate, given that the schema holds.
    fn cases(&mut self, site: Site<'a>, parts: Parts) -> Read<'a, Vec<Case<'a>>> {
        let evaluated = self.evaluated_here(site, parts)?;
        let mut cases = vec![Case { conditions: Vec::new(), evaluated }];
        if cases[0].evaluated.everything {
            return Ok(cases);
        }
        for (keyword, value) in site.keywords.all {
            if !site.keywords.applies(keyword) {
                continue;
            }
            for factor in self.factors(site, keyword, value, parts)? {
                if factor.iter().all(|case| case.evaluated == Evaluated::default()) {
                    continue;
                }
                cases = self.product(&cases, &factor, value)?;
            }
        }
        Ok(cases)
    }

    fn evaluated_here(&mut self, site: Site<'a>, parts: Parts) -> Read<'a, Evaluated<'a>> {
        let keywords = site.keywords;
        let mut evaluated = Evaluated::default();
        if parts == Parts::Members {
            evaluated.everything = keywords.get("additionalProperties").is_some();
            evaluated.names = keywords.names("properties").collect();
            evaluated.matching = self.key_patterns(site)?;
            return Ok(evaluated);
        }
        evaluated.everything = keywords.rest().is_some();
        evaluated.leading_items = keywords.tuple().map_or(0, |tuple| tuple.len() as u32);
        if let Some(contains) = keywords.get("contains")
            && keywords.draft >= Draft::Draft2020
        {
            evaluated.matching.push(self.condition(site, contains));
        }
        Ok(evaluated)
    }

    /// The independent choices that one keyword brings. In each, some case always applies.
    fn factors(
        &mut self,
        site: Site<'a>,
        keyword: &str,
        value: &'a Value,
        parts: Parts,
    ) -> Read<'a, Vec<Vec<Case<'a>>>> {
        let branches = value.as_array().into_iter().flatten();
        let optional = |mut cases: Vec<Case<'a>>| {
            cases.push(Case::default());
            cases
        };
        match keyword {
            "$ref" | "$dynamicRef" | "$recursiveRef" => {
                let target = self.references.follow(site.location, keyword, value);
                Ok(vec![self.cases_at(target.map_err(|fault| (fault, value))?, parts)?])
            }
            "allOf" => branches.map(|branch| self.cases_given(site, None, branch, parts)).collect(),
            "anyOf" => {
                branches.map(|b| self.cases_of_branch(site, b, parts).map(optional)).collect()
            }
            "oneOf" => {
                let cases = branches.map(|branch| self.cases_of_branch(site, branch, parts));
                Ok(vec![cases.collect::<Read<Vec<_>>>()?.concat()])
            }
            "if" => {
                let condition = self.condition(site, value);
                let mut side = |condition, keyword| {
                    let branch = site.keywords.get(keyword).unwrap_or(&Value::Bool(true));
                    self.cases_given(site, Some(condition), branch, parts)
                };
                let (then, otherwise) = (side(condition, "then")?, side(!condition, "else")?);
                let own = self.cases_given(site, None, value, parts)?;
                Ok(vec![[self.product(&own, &then, value)?, otherwise].concat()])
            }
            "dependencies" | "dependentSchemas" => {
                let dependencies = value.as_object().into_iter().flatten();
                let cases = dependencies.map(|(name, schema)| {
                    let has = self.has(name);
                    self.cases_given(site, Some(has), schema, parts).map(optional)
                });
                cases.collect()
            }
            _ => Ok(Vec::new()),
        }
    }

    fn cases_of_branch(
        &mut self,
        site: Site<'a>,
        branch: &'a Value,
        parts: Parts,
    ) -> Read<'a, Vec<Case<'a>>> {
        let holds = self.condition(site, branch);
        self.cases_given(site, Some(holds), branch, parts)
    }

    fn cases_given(
        &mut self,
        site: Site<'a>,
        condition: Option<Term>,
        schema: &'a Value,
        parts: Parts,
    ) -> Read<'a, Vec<Case<'a>>> {
        let location = self.references.child(site.location, schema);
        let mut cases = self.cases_at(location, parts)?;
        cases.iter_mut().for_each(|case| case.conditions.extend(condition));
        Ok(cases)
    }

    fn cases_at(&mut self, location: Location<'a>, parts: Parts) -> Read<'a, Vec<Case<'a>>> {
        let Some(site) = self.site(location) else { return Ok(vec![Case::default()]) };
        let own = if parts == Parts::Items { "unevaluatedItems" } else { "unevaluatedProperties" };
        if site.keywords.get(own).is_some() {
            let evaluated = Evaluated { everything: true, ..Evaluated::default() };
            return Ok(vec![Case { conditions: Vec::new(), evaluated }]);
        }
        self.nested(location.value, |reader| reader.cases(site, parts))
    }

    fn condition(&mut self, site: Site<'a>, schema: &'a Value) -> Term {
        let location = self.references.child(site.location, schema);
        self.defer(location)
    }

    fn product(
        &mut self,
        left: &[Case<'a>],
        right: &[Case<'a>],
        at: &'a Value,
    ) -> Read<'a, Vec<Case<'a>>> {
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| a.and(b)));
        let charged = pairs.map(|case| self.budget.spend(4 * case.size()).map(|()| case));
        charged.collect::<Result<_, _>>().map_err(|fault| (fault, at))
    }
}
