//! Compiles as much of a schema as can be enforced, and says what cannot.
//!
//! A keyword that cannot be read is waived as it is met. Trouble that shows only when keywords
//! meet is blamed on a subschema. Then its keywords are left out one at a time, the likeliest
//! culprit first, until one is found that the trouble goes with.

use std::ptr;

use serde_json::Value;

use crate::budget::Budget;
use crate::error::Fault;
use crate::read::{Documents, Read, Standard, Waivers};
use crate::{Meter, Options, Schema, SchemaError, Warning, lint};

/// The keywords whose work can grow faster than the schema does, the worst first.
const COSTLY: [&str; 14] = [
    "not",
    "oneOf",
    "if",
    "anyOf",
    "dependentSchemas",
    "dependencies",
    "unevaluatedProperties",
    "unevaluatedItems",
    "patternProperties",
    "propertyNames",
    "contains",
    "uniqueItems",
    "pattern",
    "multipleOf",
];

/// The keywords that say most about a value, which are given up last.
const DEAREST: [&str; 7] = ["required", "enum", "const", "items", "properties", "allOf", "$ref"];

/// A pattern, or one try after the first failure, gets this part of the limit on work.
const SHARES: u64 = 8;

impl Schema {
    /// Compiles a schema without the keywords that cannot be enforced, and gives the location of each
    /// with the reason. Its values are then no longer sure to be valid. This takes up to four times
    /// [`Limits::work`](crate::Limits::work).
    ///
    /// It fails if nothing could be kept, or if the document is no schema.
    ///
    /// ```
    /// use molde_schema::{Meter, Options, Schema};
    ///
    /// let schema = serde_json::json!({ "type": "string", "pattern": "(a)\\1", "maxLength": 9 });
    /// let (_, waived) = Schema::compile_leniently(&schema, &Options::default(), &Meter::default())?;
    /// assert_eq!(waived[0].at.path(), "/pattern");
    /// # Ok::<(), molde_schema::SchemaError>(())
    /// ```
    pub fn compile_leniently(
        schema: &Value,
        options: &Options,
        meter: &Meter,
    ) -> Result<(Self, Vec<Warning>), SchemaError> {
        lint::refuse_wrapper(schema)?;
        let standard = Standard::of(schema, options);
        let documents = standard.documents();
        let work = options.limits.work;
        let budget = Budget::metered(work.saturating_mul(4), meter)?;
        let mut salvage = Salvage { documents: &documents, options, budget };
        let (schema, waivers) =
            salvage.run().map_err(|(fault, at)| fault.at(documents.locate(at)))?;
        let reasons = waivers.into_list().into_iter().map(|(part, fault)| (part, fault.reason()));
        Ok((schema, documents.warnings(reasons.collect())))
    }
}

struct Salvage<'a, 'd> {
    documents: &'d Documents<'a>,
    options: &'d Options,
    budget: Budget,
}

impl<'a> Salvage<'a, '_> {
    fn run(&mut self) -> Read<'a, (Schema, Waivers<'a>)> {
        let work = self.options.limits.work;
        // A schema that needs no waiver gets all that a strict compilation does.
        let mut waivers = Waivers::default();
        let mut result = self.attempt(&mut waivers, work);
        if result.as_ref().is_err_and(|(fault, _)| *fault != Fault::Interrupted) {
            waivers = Waivers::forgiving(work / SHARES);
            result = self.attempt(&mut waivers, work);
        }
        while let Err((fault, at)) = &result
            && *fault != Fault::Interrupted
        {
            match self.waive_culprit(fault, at, &mut waivers) {
                Some(next) => result = next,
                None => {
                    waivers.add_keywords(&COSTLY, fault.clone());
                    return self.attempt(&mut waivers, work).map(|schema| (schema, waivers));
                }
            }
        }
        result.map(|schema| (schema, waivers))
    }

    /// Waives the part of `blamed` that `fault` goes with, and gives the result without it.
    fn waive_culprit(
        &mut self,
        fault: &Fault,
        blamed: &'a Value,
        waivers: &mut Waivers<'a>,
    ) -> Option<Read<'a, Schema>> {
        let work = self.options.limits.work;
        let whole = Some(blamed).filter(|&it| !ptr::eq(it, self.documents.root));
        for parts in suspects(blamed, fault).into_iter().chain(whole.map(|it| vec![it])) {
            // The last attempt must still have its full share.
            if self.budget.spent() + work / SHARES > work.saturating_mul(3) {
                break;
            }
            if parts.iter().all(|part| waivers.has(part)) {
                continue;
            }
            let mut fewer = waivers.clone();
            parts.into_iter().for_each(|part| fewer.add((part, fault.clone())));
            let result = self.attempt(&mut fewer, work / SHARES);
            let is_unchanged = |(other, at): &(Fault, &Value)| {
                *other != Fault::Interrupted && ptr::eq(*at, blamed)
            };
            if !result.as_ref().is_err_and(is_unchanged) {
                *waivers = fewer;
                return Some(result);
            }
        }
        None
    }

    fn attempt(&mut self, waivers: &mut Waivers<'a>, work: u64) -> Read<'a, Schema> {
        self.budget
            .within(work, |budget| Schema::build(self.documents, self.options, waivers, budget))
    }
}

/// What to try without, the likeliest cause of `fault` first: each keyword at `schema` and in its
/// `allOf`, and all the costly ones together. `type` always stays, since little would hold without.
fn suspects<'a>(schema: &'a Value, fault: &Fault) -> Vec<Vec<&'a Value>> {
    const COSTLY_TRIED_ALONE: usize = 4;
    let parts = schema.get("allOf").and_then(Value::as_array).into_iter().flatten();
    let objects = [schema].into_iter().chain(parts).filter_map(Value::as_object);
    let mut keywords: Vec<_> = objects.flatten().filter(|(name, _)| *name != "type").collect();
    keywords.retain(|(name, _)| lint::is_assertion(name));
    let is_named =
        |name: &str| matches!(fault, Fault::Unsupported { keyword, .. } if *keyword == name);
    keywords.sort_by_key(|(name, _)| {
        let rank = |list: &[&str]| list.iter().position(|known| known == name);
        (!is_named(name), rank(&DEAREST), rank(&COSTLY).unwrap_or(COSTLY.len()))
    });
    let (costly, others): (Vec<_>, Vec<_>) =
        keywords.into_iter().partition(|(name, _)| COSTLY.contains(&name.as_str()));
    let alone = |(_, value): &(_, &'a Value)| vec![*value];
    let together = costly.iter().map(|(_, value)| *value).collect();
    let first = costly.iter().take(COSTLY_TRIED_ALONE).map(alone);
    // A `$ref` that leads in a circle is named by its fault, and is not costly.
    let (named, others) =
        others.split_at(usize::from(others.first().is_some_and(|it| is_named(it.0))));
    named.iter().map(alone).chain(first).chain([together]).chain(others.iter().map(alone)).collect()
}
