//! What each record is called in the results.

use serde_json::Value;

use super::{Found, Raw};

/// What a record says of its id.
pub enum Id {
    /// Null if the cell or the field is empty.
    Own(Value),
    Absent,
    /// The record could not be read far enough to tell.
    Unread,
    /// It stands in results that are written already.
    Settled(Value),
}

impl Raw {
    pub fn is_numbered(&self) -> bool {
        matches!(self.id, Id::Own(Value::Null) | Id::Absent | Id::Unread)
    }

    /// The record's own id, or else the number of its row.
    pub fn id(&self) -> Value {
        match &self.id {
            Id::Own(id) | Id::Settled(id) if !self.is_numbered() => id.clone(),
            _ => self.row.into(),
        }
    }
}

/// The records as format version 1 had them, so that its jobs end as they began. It counted only
/// the rows that it kept, and let the first record say whether all have ids.
pub fn of_version_1<'a>(found: Found<'a>, names_an_id: bool, is_folder: bool) -> Found<'a> {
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
