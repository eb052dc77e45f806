//! Who may use the server.
//!
//! A browser lets any page send requests to this machine. It then adds an `Origin`, or, where the
//! page's own name was pointed at this machine, leaves that name in `Host`. Both are turned away.

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use subtle::ConstantTimeEq;

use crate::fault::Fault;
use crate::{Options, StartError};

pub(crate) struct Access {
    key: Option<String>,
    hosts: Vec<String>,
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
        Ok(Self { key: options.api_key.clone(), hosts, is_public })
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
        if headers.get_all(ORIGIN).iter().any(|origin| *origin != own) {
            return forbid("web pages may not use this server, and this request has an Origin");
        }
        Ok(())
    }

    pub fn check_key(&self, headers: &HeaderMap) -> Result<(), Fault> {
        let Some(key) = &self.key else { return Ok(()) };
        let plain = headers.get("x-api-key").and_then(|value| value.to_str().ok());
        let mut offered = plain.into_iter().chain(headers.get(AUTHORIZATION).and_then(bearer));
        if offered.any(|offer| offer.as_bytes().ct_eq(key.as_bytes()).into()) {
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
