//! What each `format` means.
//!
//! Some formats are not regular, and validators disagree about the edges of others. So each has
//! up to three languages, one inside the next. For `time`:
//!
//! | Language | Holds | Used where | Example |
//! |---|---|---|---|
//! | plain | What common parsers read | The default style writes the format | `09:30:00Z` |
//! | inner | What is surely valid | The format must hold | `23:59:60z` |
//! | outer | All that may be valid | The format must fail | `22:59:60-01:00` |

mod domain;
mod letters;
mod patterns;
mod producers;
mod punycode;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

pub use self::domain::Domain;
pub(crate) use self::producers::{ANY_PADDING, meaning as of_producers};
use crate::budget::Budget;
use crate::decimal::Decimal;
use crate::dfa::Dfa;
use crate::error::Fault;
use crate::{Draft, pattern};

#[derive(Clone)]
pub(crate) enum Format {
    Text(Arc<TextFormat>),
    /// An integer width, as its least and greatest values.
    Width(Decimal, Decimal),
}

pub(crate) struct TextFormat {
    pub(crate) name: String,
    pub(crate) plain: Option<Arc<Dfa>>,
    pub(crate) inner: Arc<Dfa>,
    pub(crate) longest: Option<u32>,
    pub(crate) outer: Arc<Dfa>,
    /// Where the text has a domain name, whose `xn--` labels `inner` takes on trust.
    pub(crate) domain: Option<Domain>,
}

impl TextFormat {
    /// Whether `text` is surely valid, given that it is not too long.
    pub(crate) fn accepts(&self, text: &str) -> bool {
        self.inner.accepts(text) && self.domain.is_none_or(|it| it.is_valid(text.as_bytes()))
    }
}

/// The meaning of a format, or `None` if it is only an annotation. Each is built once per process.
pub(crate) fn lookup(name: &str) -> Result<Option<Format>, Fault> {
    static BUILT: Mutex<BTreeMap<String, Format>> = Mutex::new(BTreeMap::new());
    let built = || BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(format) = built().get(name) {
        return Ok(Some(format.clone()));
    }
    let format = match patterns::of(name).or_else(|| producers::patterns(name)) {
        Some(patterns::Patterns { plain, inner, longest, outer, domain }) => {
            let whole =
                |source| pattern::automaton(&format!("^(?:{source})$"), &mut Budget::new(u64::MAX));
            let inner = whole(inner)?;
            let outer = outer.map_or_else(|| Ok(inner.clone()), whole)?;
            let (name, plain) = (name.to_owned(), plain.map(whole).transpose()?);
            Some(Format::Text(Arc::new(TextFormat { name, plain, inner, longest, outer, domain })))
        }
        None => width(name),
    };
    built().extend(format.clone().map(|format| (name.to_owned(), format)));
    Ok(format)
}

pub(crate) fn is_known(name: &str) -> bool {
    patterns::of(name).is_some() || width(name).is_some() || of_producers(name).is_some()
}

/// The first draft that has a text format. A validator of an earlier one lets any text pass.
pub(crate) fn first_draft(name: &str) -> Option<Draft> {
    Some(match name {
        _ if of_producers(name).is_some() => return None,
        "date-time" | "email" | "hostname" | "ipv4" | "ipv6" | "uri" => Draft::Draft4,
        "json-pointer" | "uri-reference" | "uri-template" => Draft::Draft6,
        "duration" | "uuid" => Draft::Draft2019,
        _ => Draft::Draft7,
    })
}

fn width(name: &str) -> Option<Format> {
    let (is_signed, name) = name.strip_prefix('u').map_or((true, name), |rest| (false, rest));
    let bits: u32 = match name.strip_prefix("int")? {
        "" => 64,
        bits @ ("8" | "16" | "32" | "64" | "128") => bits.parse().ok()?,
        _ => return None,
    };
    let unused = 128 - bits;
    let (least, greatest) = if is_signed {
        (i128::MIN >> unused, i128::MAX as u128 >> unused)
    } else {
        (0, u128::MAX >> unused)
    };
    Some(Format::Width(Decimal::parse(&least.to_string())?, Decimal::parse(&greatest.to_string())?))
}
