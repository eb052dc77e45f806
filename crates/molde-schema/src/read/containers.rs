//! The keywords about arrays and objects.

use serde_json::{Map, Value};

use super::literals::sorted;
use super::{Read, Reader, Site, count};
use crate::error::Fault;
use crate::formula::{ArrayAtom, Expr, Keys, Kinds, ObjectAtom, Term};

impl<'a> Reader<'a, '_> {
    pub(super) fn array_keyword(
        &mut self,
        site: Site<'a>,
        keyword: &str,
        value: &'a Value,
        terms: &mut Vec<Term>,
    ) -> Read<'a, ()> {
        let mut atoms = Vec::new();
        match keyword {
            "minItems" => atoms.push(ArrayAtom::MinItems(count_at(value)?)),
            "maxItems" => atoms.push(ArrayAtom::MaxItems(count_at(value)?)),
            "uniqueItems" => {
                let is_unique = value.as_bool().ok_or((Fault::expected("a boolean"), value))?;
                atoms.extend(is_unique.then_some(ArrayAtom::Unique));
            }
            "items" | "prefixItems" if keyword == "prefixItems" || value.is_array() => {
                let items = self.subschemas(site, value)?.into_iter().zip(0..);
                atoms.extend(items.map(|(value, index)| ArrayAtom::Item { index, value }));
            }
            "items" | "additionalItems"
                if site.keywords.rest().is_some_and(|rest| std::ptr::eq(rest, value)) =>
            {
                let from = site.keywords.tuple().map_or(0, |tuple| tuple.len() as u32);
                atoms.push(ArrayAtom::Items { from, value: self.subschema(site, value)? });
            }
            "contains" => {
                let value = self.subschema(site, value)?;
                let bound = |keyword| site.keywords.get(keyword).map(count_at).transpose();
                let least = Some(bound("minContains")?.unwrap_or(1)).filter(|&least| least > 0);
                atoms.extend(least.map(|count| ArrayAtom::AtLeast { count, value }));
                atoms.extend(bound("maxContains")?.map(|count| ArrayAtom::AtMost { count, value }));
            }
            _ => {}
        }
        for atom in atoms {
            let term = self.add(Expr::Array(atom));
            self.formula.attribute(term, site.location.value);
            terms.push(term);
        }
        Ok(())
    }

    pub(super) fn object_keyword(
        &mut self,
        site: Site<'a>,
        keyword: &str,
        value: &'a Value,
        terms: &mut Vec<Term>,
    ) -> Read<'a, ()> {
        match keyword {
            "minProperties" => terms.push(self.atom(ObjectAtom::MinMembers(count_at(value)?))),
            "maxProperties" => terms.push(self.atom(ObjectAtom::MaxMembers(count_at(value)?))),
            "required" => {
                terms.extend(names(value)?.map(|name| self.atom(ObjectAtom::Has(name))));
            }
            "properties" => {
                for (name, schema) in named(value)? {
                    let value = self.subschema(site, schema)?;
                    terms.push(self.atom(ObjectAtom::Member { name, value }));
                }
            }
            "patternProperties" => {
                for (pattern, schema) in named(value)? {
                    self.unless_waived(keyword, schema, terms, |reader, terms| {
                        let matching =
                            reader.pattern(pattern, schema).map_err(|fault| (fault, schema))?;
                        let value = reader.subschema(site, schema)?;
                        terms.push(reader.members(matching, Vec::new(), value));
                        Ok(())
                    })?;
                }
            }
            "additionalProperties" => {
                let patterns = self.key_patterns(site)?;
                let matching = !self.formula.any(patterns);
                let value = self.subschema(site, value)?;
                terms.push(self.members(
                    matching,
                    site.keywords.names("properties").collect(),
                    value,
                ));
            }
            "propertyNames" => {
                let allowed = self.subschema(site, value)?;
                terms.push(self.members(!allowed, Vec::new(), Term::FALSE));
            }
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                for (name, dependency) in named(value)? {
                    if keyword == "dependentRequired" || dependency.is_array() {
                        let implied = names(dependency)?.map(|to| ObjectAtom::Implies(name, to));
                        terms.extend(implied.map(|atom| self.atom(atom)));
                    } else {
                        let schema = self.subschema(site, dependency)?;
                        let has = self.has(name);
                        let both = self.formula.all([has, schema]);
                        terms.push(self.formula.any([both, !has]));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The value is an object with a member called `name`.
    pub(super) fn has(&mut self, name: &'a str) -> Term {
        let terms = [self.add(Expr::Is(Kinds::OBJECT)), self.atom(ObjectAtom::Has(name))];
        self.formula.all(terms)
    }

    /// The keys of `patternProperties`, as terms about a string.
    pub(super) fn key_patterns(&mut self, site: Site<'a>) -> Read<'a, Vec<Term>> {
        let patterns = site.keywords.get("patternProperties").and_then(Value::as_object);
        let patterns = patterns.into_iter().flatten();
        patterns
            .map(|(pattern, at)| self.pattern(pattern, at).map_err(|fault| (fault, at)))
            .collect()
    }

    pub(super) fn members(&mut self, matching: Term, except: Vec<&'a str>, value: Term) -> Term {
        self.atom(ObjectAtom::Members { keys: Keys { matching, except: sorted(except) }, value })
    }

    pub(super) fn atom(&mut self, atom: ObjectAtom<'a>) -> Term {
        self.add(Expr::Object(atom))
    }
}

fn count_at(value: &Value) -> Read<'_, u32> {
    count(value).map_err(|fault| (fault, value))
}

fn named(value: &Value) -> Read<'_, &Map<String, Value>> {
    value.as_object().ok_or_else(|| (Fault::expected("an object"), value))
}

fn names(value: &Value) -> Read<'_, impl Iterator<Item = &str>> {
    let list = value.as_array().filter(|list| list.iter().all(Value::is_string));
    let list = list.ok_or_else(|| (Fault::expected("an array of property names"), value))?;
    Ok(list.iter().filter_map(Value::as_str))
}
