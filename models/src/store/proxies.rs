//! Which proxy the usual variables choose for a URL, by the rules of curl and Python.
//!
//! ureq's own reading puts `ALL_PROXY` first whatever the scheme, and goes direct past a value that
//! it cannot parse.

#![cfg_attr(not(feature = "download"), allow(dead_code))]

use std::ffi::OsString;
use std::fmt;

#[derive(Clone)]
pub(super) struct Proxies {
    https: Option<String>,
    http: Option<String>,
    exempt: String,
}

impl Proxies {
    pub fn read(variable: impl Fn(&str) -> Option<OsString>) -> Proxies {
        let either_case = |name: &str| {
            let values = [variable(name), variable(&name.to_uppercase())].into_iter().flatten();
            values.map(|value| value.to_string_lossy().trim().to_owned()).find(|it| !it.is_empty())
        };
        let or_all = |name| either_case(name).or_else(|| either_case("all_proxy"));
        Proxies {
            https: or_all("https_proxy"),
            http: or_all("http_proxy"),
            exempt: either_case("no_proxy").unwrap_or_default().to_lowercase(),
        }
    }

    /// `host` is in lower case. An entry of `NO_PROXY` covers its subdomains too.
    pub fn choose(&self, is_https: bool, host: &str, port: u16) -> Option<&str> {
        let names = [host, host.trim_matches(['[', ']']), &format!("{host}:{port}")];
        let covers = |entry: &str| {
            let domain = entry.trim_start_matches(['*', '.']);
            let mut subdomains = names.iter().filter_map(|name| name.strip_suffix(domain));
            entry == "*"
                || !domain.is_empty() && subdomains.any(|it| it.is_empty() || it.ends_with('.'))
        };
        let proxy = if is_https { &self.https } else { &self.http };
        proxy.as_deref().filter(|_| !self.exempt.split(',').map(str::trim).any(covers))
    }
}

/// A proxy's address may hold a password.
impl fmt::Debug for Proxies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proxies").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_variables_choose_as_in_curl() {
        for (variables, expected) in [
            ("HTTPS_PROXY=a all_proxy=b", Some("a")),
            ("HTTPS_PROXY=a https_proxy=b", Some("b")),
            ("https_proxy= ALL_PROXY=b", Some("b")),
            ("HTTP_PROXY=a", None),
            ("HTTPS_PROXY=a NO_PROXY=*", None),
            ("HTTPS_PROXY=a NO_PROXY=other,Hub.test", None),
            ("HTTPS_PROXY=a no_proxy=.hub.test", None),
            ("HTTPS_PROXY=a no_proxy=cdn.hub.test:443", None),
            ("HTTPS_PROXY=a no_proxy=cdn.hub.test:80,ub.test,", Some("a")),
        ] {
            let proxies = Proxies::read(|name| {
                let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
                pairs.find(|pair| pair.0 == name).map(|pair| pair.1.into())
            });
            assert_eq!(proxies.choose(true, "cdn.hub.test", 443), expected, "{variables}");
        }
    }
}
