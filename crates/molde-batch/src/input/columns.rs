//! Matches the names that a job asks for to the names that a file has.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

/// The column that identifies records when none is named.
pub const ID: &str = "id";

/// The names shown when one is missing.
const MOST_LISTED: usize = 50;

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub fields: &'a [String],
    pub id: Option<&'a str>,
    /// Whether the rest of each record is wanted too.
    pub whole: bool,
}

impl<'a> Wanted<'a> {
    /// The names that must be there.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.fields.iter().map(String::as_str).chain(self.id)
    }

    pub fn count_among(self, present: &[String]) -> usize {
        self.names().filter(|name| find(name, present) != Ok(None)).count()
    }

    pub fn locate(self, present: &[String]) -> Result<Columns, String> {
        let require = |name| find(name, present)?.ok_or_else(|| missing("column", name, present));
        let fields = self.fields.iter().map(|name| require(name)).collect::<Result<_, _>>()?;
        let id = self.id.map_or_else(|| find(ID, present), |name| require(name).map(Some))?;
        Ok(Columns { fields, id })
    }
}

/// Where in a row the wanted cells are.
pub struct Columns {
    fields: Vec<usize>,
    id: Option<usize>,
}

impl Columns {
    pub fn fields(&self, cells: &[String]) -> Vec<String> {
        self.fields.iter().map(|&column| cells[column].clone()).collect()
    }

    /// `None` if no column holds ids, and null if this row has none.
    pub fn id(&self, cells: &[String]) -> Option<Value> {
        let cell = cells.get(self.id?).map(|cell| cell.trim());
        Some(cell.filter(|cell| !cell.is_empty()).into())
    }
}

/// The position of a name: as it is spelled; or else in any case and with any word separators; or
/// else with any accents too.
pub fn find(name: &str, present: &[String]) -> Result<Option<usize>, String> {
    let positions = |matches: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..present.len()).filter(|&position| matches(&present[position])).collect()
    };
    let mut found = positions(&|other| other == name);
    for simplify in [fold, without_accents] {
        if found.is_empty() {
            let simple = simplify(name);
            found = positions(&|other| !simple.is_empty() && simplify(other) == simple);
        }
    }
    match found[..] {
        [first, second, ..] => Err(format!(
            "{name:?} is ambiguous, since there are both {:?} and {:?}; rename one",
            present[first], present[second]
        )),
        _ => Ok(found.first().copied()),
    }
}

fn fold(name: &str) -> String {
    let letters = name.nfkc().filter(|&c| !c.is_whitespace() && c != '_' && c != '-');
    letters.flat_map(char::to_lowercase).collect()
}

/// Only the accents of Latin, Greek and Cyrillic go. In other scripts a mark makes another word.
fn without_accents(name: &str) -> String {
    fold(name).nfd().filter(|mark| !('\u{300}'..='\u{36F}').contains(mark)).collect()
}

/// `kind` is what the file calls its names.
pub fn missing(kind: &str, name: &str, present: &[String]) -> String {
    let named = present.iter().filter(|name| !name.is_empty());
    let listed: Vec<_> = named.take(MOST_LISTED).map(|name| format!("{name:?}")).collect();
    let more = if present.len() > MOST_LISTED { " and more" } else { "" };
    format!("there is no {kind} {name:?}; the {kind}s are: {}{more}", listed.join(", "))
}
