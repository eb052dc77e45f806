//! The little that following a redirect needs to know of URLs.

use ureq::http::Uri;

/// Who answers for a URL.
#[derive(PartialEq, Eq)]
pub(super) struct Origin {
    pub is_https: bool,
    pub host: String,
    pub port: u16,
}

impl Origin {
    pub fn of(url: &str) -> Option<Origin> {
        let uri: Uri = url.parse().ok()?;
        let (is_https, usual_port) = match uri.scheme_str()? {
            "https" => (true, 443),
            "http" => (false, 80),
            _ => return None,
        };
        let port = uri.port_u16().unwrap_or(usual_port);
        Some(Origin { is_https, host: uri.host()?.to_ascii_lowercase(), port })
    }
}

/// Where a redirect from `url` to `location` leads.
pub(super) fn follow(url: &str, location: &str) -> String {
    if location.split(['/', '?']).next().is_some_and(|first| first.contains(':')) {
        return location.to_owned();
    }
    let url = url.split('?').next().unwrap_or(url);
    let steps: Vec<&str> = url.split('/').collect();
    let (kept, rest) = match location.strip_prefix('/') {
        Some(rest) if rest.starts_with('/') => (1, rest),
        Some(rest) => (3, rest),
        None => ((steps.len() - 1).max(3), location),
    };
    steps.into_iter().take(kept).chain([rest]).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_may_leave_out_any_start() {
        for (location, expected) in [
            ("http://cdn.test/x", "http://cdn.test/x"),
            ("//cdn.test/x", "https://cdn.test/x"),
            ("/x?to=http://y", "https://hub.test/x?to=http://y"),
            ("x", "https://hub.test/a/x"),
        ] {
            assert_eq!(follow("https://hub.test/a/b?c=/d", location), expected);
        }
    }

    #[test]
    fn an_origin_is_the_scheme_the_host_and_the_port() {
        for (url, is_same) in [
            ("https://HUB.test:443/x", true),
            ("http://hub.test:443", false),
            ("https://hub.test:444", false),
            ("https://hub.test.other.test", false),
            ("https://hub.test@other.test", false),
        ] {
            assert_eq!(Origin::of(url) == Origin::of("https://hub.test"), is_same, "{url}");
        }
    }
}
