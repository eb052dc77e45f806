//! Who may use the server.
//!
//! A browser lets any page send requests to this machine. It then adds an `Origin`, or, where the
//! page's own name was pointed at this machine, leaves that name in `Host`. Both are turned away,
//! unless they have been allowed.

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, AllowOrigin, Any, CorsLayer};

use crate::fault::Fault;
use crate::{Options, StartError};

pub(crate) struct Access {
    key: Option<String>,
    hosts: Vec<String>,
    origins: Vec<HeaderValue>,
    /// Other machines can connect, and they may know this one by any of its addresses.
    is_public: bool,
}

impl Access {
    pub fn new(options: &Options) -> Result<Self, StartError> {
        let is_public = !is_loopback(options.address.ip());
        match &options.api_key {
            None if is_public => return Err(StartError::KeyRequired(options.address)),
            Some(key) if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(StartError::MalformedKey);
            }
            _ => {}
        }
        let is_name = |name: &str| {
            !name.contains('*') && name.parse::<Authority>().is_ok_and(|it| it.host() == name)
        };
        if let Some(host) = options.allowed_hosts.iter().find(|host| !is_name(host)) {
            return Err(StartError::MalformedHost(host.clone()));
        }
        let hosts = options.allowed_hosts.iter().cloned().chain(["localhost".to_owned()]).collect();
        let origins = options.allowed_origins.iter();
        let origins =
            origins.map(|it| origin(it).ok_or_else(|| StartError::MalformedOrigin(it.clone())));
        Ok(Self {
            key: options.api_key.clone(),
            hosts,
            origins: origins.collect::<Result<_, _>>()?,
            is_public,
        })
    }

    /// What tells a browser that the allowed pages may send requests and read the answers.
    pub fn cors(&self) -> Option<CorsLayer> {
        let layer = CorsLayer::new().allow_origin(AllowOrigin::list(self.origins.clone()));
        let layer = layer.allow_methods(Any).allow_headers(AllowHeaders::mirror_request());
        (!self.origins.is_empty()).then(|| layer.expose_headers(Any).allow_private_network(true))
    }

    pub fn check_source(&self, headers: &HeaderMap) -> Result<(), Fault> {
        let forbid = |message| Err(Fault::new(StatusCode::FORBIDDEN, message));
        let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let Some(host) = host.filter(|host| self.knows(host.host())) else {
            return forbid(
                "the Host header does not name this server; \
                 use localhost, or start the server with --allow-host NAME",
            );
        };
        let own = format!("http://{host}");
        if headers.get_all(ORIGIN).iter().any(|it| *it != own && !self.origins.contains(it)) {
            return forbid(
                "this request has the Origin of a web page that may not use the server; \
                 to let it, start the server with --allow-origin ORIGIN",
            );
        }
        Ok(())
    }

    pub fn check_key(&self, headers: &HeaderMap) -> Result<(), Fault> {
        let Some(key) = &self.key else { return Ok(()) };
        if offered_keys(headers).any(|offer| offer.as_bytes().ct_eq(key.as_bytes()).into()) {
            return Ok(());
        }
        Err(Fault::new(
            StatusCode::UNAUTHORIZED,
            "the API key is missing or wrong; send it as `x-api-key` or `Authorization: Bearer`",
        ))
    }

    /// The port is not compared, since a tunnel or a container may change it.
    fn knows(&self, host: &str) -> bool {
        let address = host.trim_matches(['[', ']']).parse();
        address.is_ok_and(|address| self.is_public || is_loopback(address))
            || self.hosts.iter().any(|known| known.eq_ignore_ascii_case(host))
    }
}

pub(crate) fn offered_keys(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let plain = headers.get("x-api-key").and_then(|value| value.to_str().ok());
    plain.into_iter().chain(headers.get(AUTHORIZATION).and_then(bearer))
}

/// An origin as a browser writes it: in lower case, with no path and no default port.
fn origin(text: &str) -> Option<HeaderValue> {
    let uri = text.to_ascii_lowercase().parse::<Uri>().ok()?;
    let (scheme, authority) = (uri.scheme_str()?, uri.authority()?);
    let is_plain = !text.contains(['*', '@', '?', '#']) && uri.path() == "/";
    let has_default_port =
        matches!((scheme, uri.port_u16()), ("http", Some(80)) | ("https", Some(443)));
    let host = if has_default_port { authority.host() } else { authority.as_str() };
    format!("{scheme}://{host}").try_into().ok().filter(|_| is_plain)
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

fn bearer(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = authorization.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn access(address: &str, key: Option<&str>, host: &str) -> Result<Access, StartError> {
        Access::new(&Options {
            address: address.parse().unwrap(),
            api_key: key.map(str::to_owned),
            allowed_hosts: vec![host.to_owned()],
            ..Options::default()
        })
    }

    #[test]
    fn unsafe_or_useless_options_are_refused() {
        for (address, key, host, complaint) in [
            ("0.0.0.0:1", None, "molde", "needs an API key"),
            ("[::]:1", None, "molde", "needs an API key"),
            ("192.0.2.1:1", None, "molde", "needs an API key"),
            ("0.0.0.0:1", Some(""), "molde", "printable ASCII"),
            ("127.0.0.1:1", Some("key\n"), "molde", "printable ASCII"),
            ("127.0.0.1:1", None, "molde:8080", "not a host name"),
            ("127.0.0.1:1", None, "http://molde", "not a host name"),
            ("127.0.0.1:1", None, "*", "not a host name"),
        ] {
            let error = access(address, key, host).err().map(|error| error.to_string());
            assert!(error.unwrap_or_default().contains(complaint), "{address} {key:?} {host}");
        }
    }

    #[test]
    fn a_host_is_known_by_address_or_by_an_allowed_name() {
        let local = access("[::1]:1", None, "molde").unwrap();
        let public = access("0.0.0.0:1", Some("key"), "molde").unwrap();
        for (host, locally, publicly) in [
            ("127.0.0.1:8080", true, true),
            ("[::1]:9", true, true),
            ("LocalHost", true, true),
            ("molde:8080", true, true),
            ("192.0.2.1:8080", false, true),
            ("example.com", false, false),
            ("localhost.example.com", false, false),
            ("127.0.0.1.example.com", false, false),
            ("localhost@example.com", false, false),
            ("", false, false),
        ] {
            let headers = HeaderMap::from_iter([(HOST, HeaderValue::from_static(host))]);
            let admitted = [&local, &public].map(|access| access.check_source(&headers).is_ok());
            assert_eq!(admitted, [locally, publicly], "{host}");
        }
    }
}
