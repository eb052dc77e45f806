//! The patterns of the text formats.

use super::Domain;
use super::letters::{LETTERS, Letters};

pub(super) const HEX: &str = "[0-9A-Fa-f]";
const PERCENT_ENCODED: &str = "%[0-9A-Fa-f]{2}";
const CLOCK: &str = r"([01]\d|2[0-3]):[0-5]\d";
const POINTER: &str = "(/([^~/]|~[01])*)*";

/// RFC 3987's `ucschar`, without the planes that hold no letters.
const IRI_LETTERS: &str = r"\u00A0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF\u{10000}-\u{1FFFD}\u{20000}-\u{2FFFD}\u{30000}-\u{3FFFD}";

/// The sources of a format's languages. Those that are missing equal `inner`.
pub(super) struct Patterns {
    pub(super) plain: Option<String>,
    pub(super) inner: String,
    pub(super) longest: Option<u32>,
    pub(super) outer: Option<String>,
    pub(super) domain: Option<Domain>,
}

impl Patterns {
    pub(super) fn exact(inner: String) -> Self {
        Self { plain: None, inner, longest: None, outer: None, domain: None }
    }

    fn within(self, outer: impl Into<String>) -> Self {
        Self { outer: Some(outer.into()), ..self }
    }

    fn plainly(self, plain: String) -> Self {
        Self { plain: Some(plain), ..self }
    }

    fn with_domain(self, domain: Domain) -> Self {
        let longest = if domain == Domain::Whole { 253 } else { 254 };
        Self { domain: Some(domain), longest: Some(longest), ..self }
    }
}

pub(super) fn of(name: &str) -> Option<Patterns> {
    const ANY_TIME: &str = r"\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)";
    const ANY_ADDRESS: &str = "[^]+@[^]+";
    let exact = Patterns::exact;
    Some(match name {
        "date" => exact(date()).plainly(plain_date()),
        "time" => exact(time()).plainly(plain_time()).within(ANY_TIME),
        "date-time" => exact(format!("{}[Tt]{}", date(), time()))
            .plainly(format!("{}T{}", plain_date(), plain_time()))
            .within(format!("{}.{ANY_TIME}", date())),
        // Python's `timedelta` holds less than a billion days.
        "duration" => exact(duration(r"\d+", r"\d+"))
            .plainly(duration(r"\d{1,6}", r"\d{1,9}"))
            .within(r"P[\dTYMWDHS.,]+"),
        "uuid" => exact(format!("{HEX}{{8}}(-{HEX}{{4}}){{3}}-{HEX}{{12}}")),
        "ipv4" => exact(ipv4()),
        "ipv6" => exact(ipv6()),
        "hostname" => exact(hostname()).with_domain(Domain::Whole).within("[A-Za-z0-9.-]+"),
        "idn-hostname" => {
            exact(idn_hostname()).with_domain(Domain::Whole).within(r"[^\x00-\x20/@:]+")
        }
        "email" => exact(format!("{}@{}", local_part("", 64), hostname()))
            .with_domain(Domain::AfterAt)
            .within(ANY_ADDRESS),
        "idn-email" => exact(format!("{}@{}", idn_local_part(), idn_hostname()))
            .with_domain(Domain::AfterAt)
            .within(ANY_ADDRESS),
        "uri" => exact(uri("", false)),
        "uri-reference" => exact(uri("", true)),
        "iri" => exact(uri(IRI_LETTERS, false)).within(r"[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20]*"),
        "iri-reference" => exact(uri(IRI_LETTERS, true)).within(r"[^\x00-\x20]*"),
        "uri-template" => exact(uri_template()).within("[^]*"),
        "json-pointer" => exact(POINTER.to_owned()),
        "relative-json-pointer" => exact(format!(r"(0|[1-9]\d*)(#|{POINTER})")).within(r"\d[^]*"),
        "regex" => exact(regex()).within("[^]*"),
        _ => return None,
    })
}

/// Python has no year zero.
fn plain_date() -> String {
    format!("(?!0000){}", date())
}

/// No leap second, and no more than nanoseconds. A model that has no offset to give writes zeros
/// until it is stopped, and is then not let make one up. With fewer zeros it may give any.
fn plain_time() -> String {
    format!(r"{CLOCK}:[0-5]\d(?!\.0{{9}}[+-])(\.\d{{1,9}})?(Z|[+-]{CLOCK})")
}

fn date() -> String {
    let every_year =
        r"\d{4}-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
    let fourth = "(0[48]|[2468][048]|[13579][26])";
    format!(r"({every_year}|(\d\d{fourth}|{fourth}00|0000)-02-29)")
}

/// A leap second is valid only at 23:59 UTC, and is offered only where the offset is zero.
fn time() -> String {
    format!(r"({CLOCK}:[0-5]\d(\.\d+)?([Zz]|[+-]{CLOCK})|23:59:60(\.\d+)?([Zz]|[+-]00:00))")
}

/// RFC 3339, appendix A: units come in order, with none skipped in between. `d` is the pattern of
/// a count before the `T`, and `t` of one after it.
fn duration(d: &str, t: &str) -> String {
    let time = format!("T({t}H({t}M({t}S)?)?|{t}M({t}S)?|{t}S)");
    format!("P(({d}Y({d}M({d}D)?)?|{d}M({d}D)?|{d}D)({time})?|{time}|{d}W)")
}

pub(super) fn ipv4() -> String {
    let octet = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)";
    format!(r"{octet}(\.{octet}){{3}}")
}

/// Eight groups, or fewer around one `::`. The last two may be written as an IPv4 address.
pub(super) fn ipv6() -> String {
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

/// Of the labels with `--` in their third and fourth places, only `xn--` ones are valid.
fn ascii_label(longest: usize) -> String {
    let inside = longest - 2;
    format!("(?!(?!xn)[^.]{{2}}--)[A-Za-z0-9]([A-Za-z0-9-]{{0,{inside}}}[A-Za-z0-9])?")
}

fn hostname() -> String {
    format!(r"{0}(\.{0})*", ascii_label(63))
}

/// The limits on a label and on a name apply to their Punycode. So a name that is not ASCII has
/// up to four labels, each surely within 62 bytes: the closer its letters lie in Unicode, the more
/// of them fit.
fn idn_hostname() -> String {
    const LATIN: &str = r"\u00DF-\u024F";
    let Letters { left_to_right, right_to_left, first_marks, second_marks, .. } = &*LETTERS;
    let fits = format!(
        r"(?=([^.]{{1,12}}|[a-z0-9{LATIN}-]{{1,18}}|[0-9\u0430-\u045F-]{{1,22}}|(?=[^.]{{1,36}}(\.|$))([a-z0-9-]*[{LATIN}]){{1,3}}[a-z0-9-]*)(\.|$))"
    );
    let unit = format!("([a-z0-9]|{left_to_right}({first_marks}{second_marks}?)?)");
    let label = format!("({}|{fits}{unit}(-?{unit})*)", ascii_label(62));
    // In a name with a label that runs from right to left, no label begins with a digit.
    let leftward = format!("{fits}{right_to_left}(-?({right_to_left}|[0-9]))*");
    let any_way = format!("(?![0-9])({label}|{leftward})");
    format!(r"({}|{label}(\.{label}){{0,3}}|{any_way}(\.{any_way}){{0,3}})", hostname())
}

/// The part of an address before the `@`, with at most `longest` characters.
fn local_part(letters: &str, longest: usize) -> String {
    let atom = format!("[A-Za-z0-9!#$%&'*+/=?^_`{{|}}~{letters}-]+");
    format!(r"(?=[^@]{{1,{longest}}}@){atom}(\.{atom})*")
}

/// The limit is 64 bytes, so the further into Unicode the letters go, the fewer fit.
fn idn_local_part() -> String {
    const ANY: &str = r"\p{L}\p{M}\p{Nd}";
    let up_to =
        |last: &str, longest| format!(r"(?=[\x00-\x3F\x41-{last}]*@){}", local_part(ANY, longest));
    let tiers =
        [local_part("", 64), up_to(r"\u07FF", 32), up_to(r"\uFFFF", 21), local_part(ANY, 16)];
    format!("({})", tiers.join("|"))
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
