//! One try at a request: its proxy, its token, its redirects and what its status means.
//!
//! Redirects are followed here, because the proxy and the token are chosen anew for each host.

use std::cell::Cell;
use std::time::Duration;

use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use super::address::{self, Origin};
use super::retry::{Failure, asked_wait};
use crate::store::progress::Report;
use crate::store::{Progress, Store};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ask {
    Listing,
    /// A file's size and checksum. A redirect that states them is answer enough.
    Description,
    /// A file from this offset on.
    Content(u64),
}

pub(super) struct Client<'a> {
    agent: Agent,
    store: &'a Store,
    hub: Option<Origin>,
    told_of_token: Cell<bool>,
}

impl<'a> Client<'a> {
    pub fn new(store: &'a Store, endpoint: &str) -> Client<'a> {
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("molde/", env!("CARGO_PKG_VERSION")))
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .build();
        let hub = Origin::of(endpoint);
        Client { agent: config.into(), store, hub, told_of_token: Cell::new(false) }
    }

    pub fn ask(&self, url: &str, ask: Ask, report: Report) -> Result<Response<Body>, Failure> {
        let mut url = url.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            let response = self.ask_one_host(&url, ask, report)?;
            let describes = ["x-linked-etag", "x-linked-size"].map(|it| header(&response, it));
            if response.status().is_success()
                || ask == Ask::Description && !describes.contains(&None)
            {
                return Ok(response);
            }
            let nowhere = || Failure::Lasting("a redirect leads nowhere".to_owned());
            url = address::follow(&url, header(&response, "location").ok_or_else(nowhere)?);
        }
        Err(Failure::Lasting("too many redirects".to_owned()))
    }

    /// Gives a success or a redirect.
    fn ask_one_host(&self, url: &str, ask: Ask, report: Report) -> Result<Response<Body>, Failure> {
        let origin = Origin::of(url).ok_or_else(|| {
            Failure::Lasting("the hub's address, or one that it redirects to, is no URL".to_owned())
        })?;
        let is_hub = self.hub.as_ref() == Some(&origin);
        let token = self.store.token.as_deref().filter(|_| is_hub);
        let response = self.send(url, &origin, ask, token)?;
        if token.is_none() || response.status() != StatusCode::UNAUTHORIZED {
            return judge(response, &origin, is_hub, token.is_some());
        }
        // The hub refuses a stale token even for a public model. The next request offers it again,
        // since a private model needs it if this refusal was a passing one.
        match judge(self.send(url, &origin, ask, None)?, &origin, is_hub, false) {
            Err(Failure::Denied(_)) => judge(response, &origin, is_hub, true),
            anonymous => {
                if anonymous.is_ok() && !self.told_of_token.replace(true) {
                    report(Progress::TokenRefused);
                }
                anonymous
            }
        }
    }

    fn send(
        &self,
        url: &str,
        origin: &Origin,
        ask: Ask,
        token: Option<&str>,
    ) -> Result<Response<Body>, Failure> {
        let network = &self.store.network;
        let (mut request, timeout) = match ask {
            Ask::Listing => (self.agent.get(url), network.metadata_timeout),
            Ask::Description => (self.agent.head(url), network.metadata_timeout),
            Ask::Content(_) => (self.agent.get(url), network.stall_timeout),
        };
        if let Ask::Content(start @ 1..) = ask {
            request = request.header("range", format!("bytes={start}-"));
        }
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let proxy = network.proxies.choose(origin.is_https, &origin.host, origin.port);
        let proxy = proxy.map(Proxy::new).transpose().map_err(|_| {
            let variable = if origin.is_https { "HTTPS_PROXY" } else { "HTTP_PROXY" };
            Failure::Lasting(format!("{variable} or ALL_PROXY is not an HTTP or SOCKS proxy's URL"))
        })?;
        Ok(request.config().proxy(proxy).timeout_per_read(Some(timeout)).build().call()?)
    }
}

fn judge(
    response: Response<Body>,
    origin: &Origin,
    is_hub: bool,
    had_token: bool,
) -> Result<Response<Body>, Failure> {
    let status = response.status().as_u16();
    if (200..400).contains(&status) {
        return Ok(response);
    }
    let who = if is_hub { "the hub" } else { &origin.host };
    let mut reason = format!("{who} answers {status}");
    if let Some(message) = response.headers().get("x-error-message") {
        let message = String::from_utf8_lossy(message.as_bytes()).replace(char::is_control, " ");
        reason = format!("{reason} ({message})");
    }
    let advice = match status {
        408 | 429 | 500..=599 => {
            let rate_limit = header(&response, "ratelimit").filter(|_| status == 429);
            let asked = asked_wait(rate_limit, header(&response, "retry-after"));
            return Err(Failure::Passing { reason, asked });
        }
        401 | 403 | 404 if !is_hub => return Err(Failure::Denied(reason)),
        // The hub answers alike for a repository that does not exist and for a private one.
        401 | 403 if !had_token => "check the name, or set HF_TOKEN if it is gated or private",
        401 => "check the name, and renew HF_TOKEN or the login of `hf auth login`",
        403 => "the token has no access; if the model is gated, accept its terms on its page",
        404 => "check the name, and that the token has access if it is private",
        _ => return Err(Failure::Lasting(reason)),
    };
    Err(Failure::Denied(format!("{reason}; {advice}")))
}

pub(super) fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
