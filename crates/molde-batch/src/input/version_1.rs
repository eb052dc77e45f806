//! The ids of a job that was begun under format version 1.

use serde_json::Value;

use super::raw::{Found, Id, Raw};

/// The records as format version 1 had them, so that its jobs end as they began. It counted only
/// the rows that it kept, and let the first record say whether all have ids.
pub fn renumber<'a>(found: Found<'a>, names_an_id: bool, is_folder: bool) -> Found<'a> {
    let mut has_ids = names_an_id.then_some(true);
    let kept = found.filter(|raw| !raw.as_ref().is_ok_and(|raw| raw.equals_header));
    Box::new(kept.zip(1_u64..).map(move |(raw, count)| {
        let mut raw = raw?;
        let id = match raw.id {
            _ if is_folder => raw.place.clone().into(),
            Id::Unread => Value::Null,
            Id::Settled(id) => id,
            Id::Own(id) if *has_ids.get_or_insert(true) => id,
            Id::Absent if *has_ids.get_or_insert(false) => {
                raw.fields = Err("it has no id".to_owned());
                Value::Null
            }
            Id::Own(_) | Id::Absent => count.into(),
        };
        Ok(Raw { id: Id::Settled(id), ..raw })
    }))
}
