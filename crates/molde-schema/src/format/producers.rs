//! The formats that no draft has, but that OpenAPI, Kubernetes or Pydantic check.

use super::patterns::{self, HEX, Patterns, ipv4, ipv6};

const IPV4_PREFIX: &str = r"(3[0-2]|[12]?\d)";
const IPV6_PREFIX: &str = r"(12[0-8]|1[01]\d|[1-9]?\d)";

/// `base64url` with its padding or without.
pub(crate) const ANY_PADDING: &str = "base64url, padded or not";

/// What a string of such a format is, in words.
pub(crate) fn meaning(name: &str) -> Option<&'static str> {
    Some(match name {
        "byte" | "base64" => "Base64",
        "base64url" | ANY_PADDING => "Base64 with the alphabet for URLs",
        "uuid1" | "uuid3" | "uuid4" | "uuid5" | "uuid6" | "uuid7" | "uuid8" => {
            "a UUID of that version"
        }
        "ipvanyaddress" => "an IP address",
        "ipv4interface" | "ipv6interface" | "ipvanyinterface" | "cidr" => {
            "an IP address with the length of its prefix"
        }
        "ipv4network" | "ipv6network" | "ipvanynetwork" => "an IP network, with no host bit set",
        "mac" => "a MAC address",
        "name-email" => "an email address, perhaps after a name",
        "multi-host-uri" => "a URI, perhaps with several hosts",
        _ => return None,
    })
}

pub(super) fn patterns(name: &str) -> Option<Patterns> {
    meaning(name)?;
    let interfaces = || [format!("{}/{IPV4_PREFIX}", ipv4()), format!("{}/{IPV6_PREFIX}", ipv6())];
    let either = |[a, b]: [String; 2]| format!("{a}|{b}");
    let of_family = |[v4, v6]: [String; 2]| match &name[..4] {
        "ipv4" => v4,
        "ipv6" => v6,
        _ => either([v4, v6]),
    };
    Some(Patterns::exact(match name {
        "byte" | "base64" => base64("+/", ""),
        "base64url" => base64("_-", ""),
        ANY_PADDING => base64("_-", "?"),
        "ipvanyaddress" => either([ipv4(), ipv6()]),
        "cidr" => either(interfaces()),
        "mac" => format!("{HEX}{{2}}((:{HEX}{{2}}){{5}}|(-{HEX}{{2}}){{5}})"),
        "multi-host-uri" => {
            let text = |more| format!(r"([\w.~!$&'()*+;=:{more}-]|%{HEX}{{2}})*");
            let host = format!(r"({}@)?([\w.-]+|\[{}\])(:\d+)?", text(""), ipv6());
            let several = format!(r"{host}(,{host})+([/?]{})?", text(",@/?"));
            format!("{}|[A-Za-z][A-Za-z0-9+.-]*://{several}", patterns::of("uri")?.inner)
        }
        "name-email" => {
            let address = r"[\w+-]+(\.[\w+-]+)*@([A-Za-z0-9]+(-[A-Za-z0-9]+)*\.)+[A-Za-z]{2,}";
            format!(r"{address}|\p{{L}}[\p{{L}}'-]*( \p{{L}}[\p{{L}}'-]*)* <{address}>")
        }
        _ if let Some(version) = name.strip_prefix("uuid") => {
            format!("{HEX}{{8}}-{HEX}{{4}}-{version}{HEX}{{3}}-[89ABab]{HEX}{{3}}-{HEX}{{12}}")
        }
        // Python takes a bare address for either.
        _ if name.ends_with("interface") => {
            either([of_family(interfaces()), of_family([ipv4(), ipv6()])])
        }
        _ => of_family([ipv4_network(), ipv6_network()]),
    }))
}

/// With no stray bit in the last character, which strict decoders refuse. `padding` is a quantifier.
fn base64(last_two: &str, padding: &str) -> String {
    let any = format!("[A-Za-z0-9{last_two}]");
    format!("({any}{{4}})*({any}[AQgw](==){padding}|{any}{{2}}[AEIMQUYcgkosw048]={padding})?")
}

fn ipv4_network() -> String {
    let with_prefix = |prefix: u32| {
        let octet = |index: u32| {
            let host_bits = (8 * (index + 1)).saturating_sub(prefix).min(8);
            alternatives((0..256).step_by(1 << host_bits).map(|octet: u32| octet.to_string()))
        };
        format!("{}/{prefix}", [0, 1, 2, 3].map(octet).join(r"\."))
    };
    alternatives((0..=32).map(with_prefix).chain([ipv4()]))
}

/// Those that end in `::`, and single addresses. In `fe80::/10`, the prefix ends within the last
/// group that is written, so the rest of that group is zero.
fn ipv6_network() -> String {
    let group = format!("{HEX}{{1,4}}");
    let mut forms = vec![format!("{}(/128)?", ipv6()), format!("::/{IPV6_PREFIX}")];
    for groups in 1..8 {
        let start = format!("({group}:){{{}}}", groups - 1);
        let longer = alternatives((16 * groups..=128).map(|prefix| prefix.to_string()));
        let shorter = (1..16).map(|host_bits| {
            let digits = (0..16).step_by(1 << (host_bits % 4));
            let digit = String::from_iter(digits.map(|it: u32| format!("{it:x}{it:X}")));
            let (zeros, prefix) = (host_bits / 4, 16 * groups - host_bits);
            format!("{HEX}{{0,{}}}[{digit}]0{{{zeros}}}::/{prefix}", 3 - zeros)
        });
        forms.push(start + &alternatives(shorter.chain([format!("{group}::/{longer}")])));
    }
    alternatives(forms.into_iter())
}

fn alternatives(patterns: impl Iterator<Item = String>) -> String {
    format!("({})", Vec::from_iter(patterns).join("|"))
}
