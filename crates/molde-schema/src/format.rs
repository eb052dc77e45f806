//! What each `format` means.
//!
//! Some formats are not regular, and validators disagree about the edges of others. So each has
//! an `inner` language of what is surely valid, and an `outer` one of all that may be. A format
//! that must hold uses the first, and one that must fail uses the second.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::budget::Budget;
use crate::decimal::Decimal;
use crate::dfa::Dfa;
use crate::error::Fault;
use crate::pattern;

#[derive(Clone)]
pub(crate) enum Format {
    Text {
        inner: Arc<Dfa>,
        longest: Option<u32>,
        outer: Arc<Dfa>,
    },
    /// An integer width, as its least and greatest values.
    Width(Decimal, Decimal),
}

const HEX: &str = "[0-9A-Fa-f]";
const PERCENT_ENCODED: &str = "%[0-9A-Fa-f]{2}";
const POINTER: &str = "(/([^~/]|~[01])*)*";

/// Letters that IDNA allows anywhere in a label, in any mixture, and leaves unchanged.
const IDN_LETTERS: &str = r"\u00E0-\u00F6\u00F8-\u00FF\u03B1-\u03C1\u03C3-\u03C9\u0430-\u044F\u3041-\u3096\u30A1-\u30FA\u4E00-\u9FA5\uAC00-\uD7A3";

/// RFC 3987's `ucschar`, without the planes that hold no letters.
const IRI_LETTERS: &str = r"\u00A0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF\u{10000}-\u{1FFFD}\u{20000}-\u{2FFFD}\u{30000}-\u{3FFFD}";

/// The meaning of a format, or `None` if it is only an annotation. Each is built once per process.
pub(crate) fn lookup(name: &str) -> Result<Option<Format>, Fault> {
    static BUILT: Mutex<BTreeMap<String, Format>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(format) = built.get(name) {
        return Ok(Some(format.clone()));
    }
    let format = match patterns(name) {
        Some((inner, longest, outer)) => {
            let whole =
                |source| pattern::automaton(&format!("^(?:{source})$"), &mut Budget::new(u64::MAX));
            let inner = whole(inner)?;
            let outer = outer.map_or_else(|| Ok(inner.clone()), whole)?;
            Some(Format::Text { inner, longest, outer })
        }
        None => width(name),
    };
    built.extend(format.clone().map(|format| (name.to_owned(), format)));
    Ok(format)
}

pub(crate) fn is_known(name: &str) -> bool {
    patterns(name).is_some() || width(name).is_some()
}

/// A format's inner pattern, its greatest length, and its outer pattern if that differs.
fn patterns(name: &str) -> Option<(String, Option<u32>, Option<String>)> {
    let exact = |inner: &str| (inner.to_owned(), None, None);
    let between =
        |inner: &str, longest, outer: &str| (inner.to_owned(), longest, Some(outer.to_owned()));
    let any_time = r"\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)";
    Some(match name {
        "date" => exact(&date()),
        "time" => between(&time(), None, any_time),
        "date-time" => {
            between(&format!("{}[Tt]{}", date(), time()), None, &format!("{}.{any_time}", date()))
        }
        "duration" => between(&duration(), None, r"P[\dTYMWDHS.,]+"),
        "uuid" => exact(&format!("{HEX}{{8}}(-{HEX}{{4}}){{3}}-{HEX}{{12}}")),
        "ipv4" => exact(&ipv4()),
        "ipv6" => exact(&ipv6()),
        "hostname" => between(&hostname(), Some(253), "[A-Za-z0-9.-]+"),
        "idn-hostname" => between(&idn_hostname(), Some(48), r"[^\x00-\x20/@:]+"),
        "email" => between(&email("", &hostname()), Some(254), "[^]+@[^]+"),
        "idn-email" => between(&email(IDN_LETTERS, &idn_hostname()), Some(48), "[^]+@[^]+"),
        "uri" => exact(&uri("", false)),
        "uri-reference" => exact(&uri("", true)),
        "iri" => between(&uri(IRI_LETTERS, false), None, r"[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20]*"),
        "iri-reference" => between(&uri(IRI_LETTERS, true), None, r"[^\x00-\x20]*"),
        "uri-template" => between(&uri_template(), None, "[^]*"),
        "json-pointer" => exact(POINTER),
        "relative-json-pointer" => between(&format!(r"(0|[1-9]\d*)(#|{POINTER})"), None, r"\d[^]*"),
        "regex" => between(&regex(), None, "[^]*"),
        _ => return None,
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
    let (least, greatest) = match is_signed {
        true => (i128::MIN >> unused, i128::MAX as u128 >> unused),
        false => (0, u128::MAX >> unused),
    };
    Some(Format::Width(Decimal::parse(&least.to_string())?, Decimal::parse(&greatest.to_string())?))
}

fn date() -> String {
    let every_year =
        r"\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
    let fourth = "(0[48]|[2468][048]|[13579][26])";
    format!(r"({every_year}|(\d\d{fourth}|{fourth}00|0000)-02-29)")
}

/// A leap second is valid only at 23:59 UTC, and is offered only where the offset is zero.
fn time() -> String {
    let clock = r"([01]\d|2[0-3]):[0-5]\d";
    format!(r"({clock}:[0-5]\d(\.\d+)?([Zz]|[+-]{clock})|23:59:60(\.\d+)?([Zz]|[+-]00:00))")
}

/// RFC 3339, appendix A: units come in order, with none skipped in between.
fn duration() -> String {
    let time = r"T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S)";
    format!(r"P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)({time})?|{time}|\d+W)")
}

fn ipv4() -> String {
    let octet = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)";
    format!(r"{octet}(\.{octet}){{3}}")
}

/// Eight groups, or fewer around one `::`. The last two may be written as an IPv4 address.
fn ipv6() -> String {
    let group = format!("{HEX}{{1,4}}");
    let last_two = format!("({group}:{group}|{})", ipv4());
    let mut forms = vec![format!("({group}:){{6}}{last_two}")];
    for after in 0..8 {
        let before = match 7 - after {
            0 => String::new(),
            most => format!("({group}(:{group}){{0,{}}})?", most - 1),
        };
        forms.push(match after {
            0 => format!("{before}::"),
            1 => format!("{before}::{group}"),
            _ => format!("{before}::({group}:){{{}}}{last_two}", after - 2),
        });
    }
    format!("({})", forms.join("|"))
}

/// A label with `--` in its third and fourth places must be valid Punycode, so none is offered.
fn hostname() -> String {
    let label = "(?![^.]{2}--)[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
    format!(r"{label}(\.{label})*")
}

/// A label's limit of 63 applies to its Punycode, so labels that are not ASCII are kept short.
fn idn_hostname() -> String {
    let label = format!("([A-Za-z0-9]+(-[A-Za-z0-9]+)*|[a-z0-9{IDN_LETTERS}]{{1,12}})");
    format!(r"{label}(\.{label}){{0,3}}")
}

fn email(letters: &str, domain: &str) -> String {
    let atom = format!("[A-Za-z0-9!#$%&'*+/=?^_`{{|}}~{letters}-]+");
    // The limit is 64 bytes, and the other letters take up to three each.
    let longest = if letters.is_empty() { 64 } else { 21 };
    format!(r"(?=[^@]{{1,{longest}}}@){atom}(\.{atom})*@{domain}")
}

/// RFC 3986, or RFC 3987 when given its further `letters`.
fn uri(letters: &str, may_be_relative: bool) -> String {
    let one_of =
        |more: &str| format!("([A-Za-z0-9._~!$&'()*+,;={more}{letters}-]|{PERCENT_ENCODED})");
    let literal = format!(r"\[({}|[Vv]{HEX}+\.[A-Za-z0-9._~!$&'()*+,;=:-]+)\]", ipv6());
    let authority = format!(r"({}*@)?({literal}|{}*)(:\d*)?", one_of(":"), one_of(""));
    let (segment, rest) = (one_of(":@"), format!("(/{}*)*", one_of(":@")));
    let rooted = format!("//{authority}{rest}|/({segment}+{rest})?");
    let mut start = format!("[A-Za-z][A-Za-z0-9+.-]*:({rooted}|{segment}+{rest})?");
    if may_be_relative {
        start = format!("{start}|({rooted}|{}+{rest})?", one_of("@"));
    }
    format!(r"({start})(\?{0}*)?(#{0}*)?", one_of(":@/?"))
}

/// RFC 6570, without the operators that it reserves.
fn uri_template() -> String {
    let literal = format!(r"[!#$&(-;=?-\[\]_a-z~{IRI_LETTERS}]|{PERCENT_ENCODED}");
    let name = format!("([A-Za-z0-9_]|{PERCENT_ENCODED})+");
    let variable = format!(r"{name}(\.{name})*(:[1-9]\d{{0,3}}|\*)?");
    format!(r"({literal}|\{{[+#./;?&]?{variable}(,{variable})*\}})*")
}

/// Patterns whose groups nest up to three deep, in the syntax that every dialect shares.
fn regex() -> String {
    let escape = r"\\[dDwWsSnrt^$\\.*+?()\[\]{}|/]";
    let ranges = "a-z|A-Z|a-f|A-F|0-9|1-9";
    let class = format!(r"\[\^?({ranges}|{escape}|\\-|[^\\\[\]^&~-])+-?\]");
    let atom = format!(r"[^\\^$*+?()\[\]{{}}|]|{escape}|{class}");
    let quantifier = r"(([*+?]|\{\d\d?,?\}|\{[01],[1-9]\d?\}|\{\d,[1-9]\d\})\??)?";
    let mut pattern = format!(r"([$^|]|({atom}){quantifier})*");
    for _ in 0..3 {
        pattern = format!(r"([$^|]|({atom}|\((\?:)?{pattern}\)){quantifier})*");
    }
    pattern
}
