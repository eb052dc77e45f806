//! `type`, and the keywords about numbers and strings.

use serde_json::Value;

use super::{Read, Reader, Site, count, number, remark};
use crate::decimal::Decimal;
use crate::error::Fault;
use crate::format::{self, Format};
use crate::formula::{Automaton, Expr, Formatted, Kinds, NumberAtom, StringAtom, Term};
use crate::{Draft, pattern};

impl<'a> Reader<'a, '_> {
    pub(super) fn types(&mut self, site: Site<'a>, value: &'a Value) -> Read<'a, Term> {
        let (mut kinds, mut has_integer) = (Kinds::NONE, false);
        for name in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            has_integer |= name == "integer";
            kinds = kinds
                | match name.as_str() {
                    Some("null") => Kinds::NULL,
                    Some("boolean") => Kinds::TRUE | Kinds::FALSE,
                    Some("integer") => Kinds::NONE,
                    Some("number") => Kinds::NUMBER,
                    Some("string") => Kinds::STRING,
                    Some("array") => Kinds::ARRAY,
                    Some("object") => Kinds::OBJECT,
                    _ => {
                        let types =
                            "a type: null, boolean, integer, number, string, array or object";
                        return Err((Fault::expected(types), name));
                    }
                };
        }
        if !has_integer || kinds.has(Kinds::NUMBER) {
            return Ok(self.add(Expr::Is(kinds)));
        }
        let mut integer = self.multiple_of(1.into());
        if site.keywords.draft == Draft::Draft4 {
            let bare = self.add(Expr::Number(NumberAtom::BareDigits));
            let inner = self.formula.all([integer, bare]);
            integer = self.add(Expr::Inexact { inner, outer: integer });
        }
        let kinds = self.add(Expr::Is(kinds | Kinds::NUMBER));
        Ok(self.formula.all([kinds, integer]))
    }

    pub(super) fn scalar_keyword(
        &mut self,
        site: Site<'a>,
        keyword: &str,
        value: &'a Value,
    ) -> Result<Option<Term>, Fault> {
        let text = || value.as_str().ok_or_else(|| Fault::expected("a string"));
        // Draft 4 writes an exclusive bound as a flag, which has no other meaning in any draft.
        let flag = |keyword| site.keywords.get(keyword) == Some(&Value::Bool(true));
        Ok(Some(match keyword {
            "minimum" => self.at_least(number(value)?, flag("exclusiveMinimum")),
            "maximum" => self.at_most(number(value)?, flag("exclusiveMaximum")),
            "exclusiveMinimum" if !value.is_boolean() => self.at_least(number(value)?, true),
            "exclusiveMaximum" if !value.is_boolean() => self.at_most(number(value)?, true),
            "multipleOf" => match number(value)? {
                step if step > Decimal::ZERO => self.multiple_of(step),
                _ => return Err(Fault::expected("a number above zero")),
            },
            "minLength" => self.length(count(value)?, None),
            "maxLength" => self.length(0, Some(count(value)?)),
            "pattern" => self.pattern(text()?, value)?,
            "format" if !self.ignores_formats => self.format(site, text()?, value)?,
            "contentEncoding" if !self.ignores_formats => return self.encoding(site, value),
            "x-quote" => match value {
                // No validator knows it, so a value that must fail cannot do so by being no quote.
                Value::Bool(true) => {
                    let inner = self.add(Expr::String(StringAtom::Quoted));
                    self.add(Expr::Inexact { inner, outer: Term::TRUE })
                }
                Value::Bool(false) => return Ok(None),
                _ => return Err(Fault::expected("`true` or `false`")),
            },
            _ => return Ok(None),
        }))
    }

    /// `at` is the place of a remark.
    pub(super) fn pattern(&mut self, source: &str, at: &'a Value) -> Result<Term, Fault> {
        let most = self.waivers.work_for_a_pattern();
        let compiled = self.budget.within(most, |budget| pattern::compile(source, budget));
        let pattern::Pattern { inner, outer, assumption } = compiled?;
        if let Some(assumption) = assumption {
            remark(&mut self.assumptions, at, || assumption.to_string());
        }
        let (inner, outer) = (self.strings(inner), outer.map(|outer| self.strings(outer)));
        Ok(outer.map_or(inner, |outer| self.add(Expr::Inexact { inner, outer })))
    }

    fn strings(&mut self, pattern::Strings { dfa, min, max }: pattern::Strings) -> Term {
        let matches = if dfa.is_universal() {
            Term::TRUE
        } else {
            self.add(Expr::String(StringAtom::Matches(Automaton(dfa))))
        };
        let length = self.length(min, max);
        self.formula.all([matches, length])
    }

    /// Draft 7 alone lets a validator check an encoding.
    fn encoding(&mut self, site: Site<'a>, value: &'a Value) -> Result<Option<Term>, Fault> {
        let is_checked = !site.keywords.is_declared || site.keywords.draft == Draft::Draft7;
        let name = ["base64", "base64url"].into_iter().find(|name| is_checked && value == name);
        name.map(|name| self.enforced_format(site, name)).transpose()
    }

    fn format(&mut self, site: Site<'a>, name: &str, at: &'a Value) -> Result<Term, Fault> {
        if name == "int-or-string" {
            self.warn_if_declared(
                site,
                at,
                "format `int-or-string`, so it does not change the type",
            );
        }
        if let Some(meaning) = format::of_producers(name) {
            if site.keywords.is_declared {
                self.warn_if_declared(site, at, &format!("format `{name}`, so it is not enforced"));
                return Ok(Term::TRUE);
            }
            remark(&mut self.assumptions, at, || format!("the string is {meaning}"));
        }
        self.enforced_format(site, name)
    }

    fn enforced_format(&mut self, site: Site<'a>, name: &str) -> Result<Term, Fault> {
        // Pydantic needs the padding. Zod forbids it, by a pattern.
        let pattern = site.keywords.get("pattern").and_then(Value::as_str);
        let is_unpadded = name == "base64url" && pattern.is_some_and(|it| !it.contains('='));
        let name = if is_unpadded { format::ANY_PADDING } else { name };
        let draft = site.keywords.draft;
        let (inner, outer) = match format::lookup(name)? {
            None => return Ok(Term::TRUE),
            Some(Format::Text(format)) => {
                let outer = if format::first_draft(name).is_none_or(|first| draft < first) {
                    Term::TRUE
                } else {
                    self.add(Expr::String(StringAtom::Matches(Automaton(format.outer.clone()))))
                };
                let length = self.length(0, format.longest);
                let inner = self.add(Expr::String(StringAtom::Formatted(Formatted(format))));
                (self.formula.all([inner, length]), outer)
            }
            // No validator checks a width, so a value that must fail cannot do so by its width.
            Some(Format::Width(least, greatest)) => {
                let range = [self.at_least(least, false), self.at_most(greatest, false)];
                (self.formula.all(range), Term::TRUE)
            }
        };
        Ok(self.add(Expr::Inexact { inner, outer }))
    }

    fn length(&mut self, min: u32, max: Option<u32>) -> Term {
        let min = (min > 0).then_some(StringAtom::MinLength(min));
        let bounds = [min, max.map(StringAtom::MaxLength)];
        let bounds = bounds.map(|atom| atom.map_or(Term::TRUE, |a| self.add(Expr::String(a))));
        self.formula.all(bounds)
    }

    fn at_least(&mut self, bound: Decimal, strictly: bool) -> Term {
        self.add(Expr::Number(NumberAtom::AtLeast { bound, strictly }))
    }

    fn at_most(&mut self, bound: Decimal, strictly: bool) -> Term {
        self.add(Expr::Number(NumberAtom::AtMost { bound, strictly }))
    }

    fn multiple_of(&mut self, step: Decimal) -> Term {
        self.add(Expr::Number(NumberAtom::MultipleOf(step)))
    }
}
