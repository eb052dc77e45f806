//! Sets a store up from the variables that Hugging Face's Python library reads.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use super::Store;
use super::network::Network;
use super::proxies::Proxies;
use crate::Precision;

impl Store {
    /// The store that Hugging Face's own tools would use, going by `HF_HOME`, `HF_HUB_CACHE`,
    /// `HF_ENDPOINT`, `HF_HUB_OFFLINE`, `HF_TOKEN` and their like, and by the saved login.
    pub fn from_env() -> Store {
        Store::from_variables(|name| env::var_os(name))
    }

    /// As [`from_env`](Self::from_env), with the variables from elsewhere, such as a `.env` file.
    pub fn from_variables(variable: impl Fn(&str) -> Option<OsString>) -> Store {
        let variables = Variables(&variable);
        let folder = |names: [&str; 2], usual| {
            let named = names.into_iter().find_map(|name| variables.path(name));
            named.unwrap_or_else(|| variables.hf_home().join(usual))
        };
        let offline = variables.text("HF_HUB_OFFLINE").or(variables.text("TRANSFORMERS_OFFLINE"));
        let endpoint = variables.text("HF_ENDPOINT").unwrap_or("https://huggingface.co".to_owned());
        let is_anonymous = is_on(variables.text("HF_HUB_DISABLE_IMPLICIT_TOKEN"));

        let mut network = Network::through(Proxies::read(&variable));
        for (name, timeout) in [
            ("HF_HUB_ETAG_TIMEOUT", &mut network.metadata_timeout),
            ("HF_HUB_DOWNLOAD_TIMEOUT", &mut network.stall_timeout),
        ] {
            *timeout = variables.seconds(name).unwrap_or(*timeout);
        }
        Store {
            downloads: folder(["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"], "hub"),
            imports: folder(["HF_ASSETS_CACHE", "HUGGINGFACE_ASSETS_CACHE"], "assets")
                .join("molde"),
            endpoint: (!is_on(offline)).then_some(endpoint),
            token: if is_anonymous { None } else { variables.token() },
            network,
            precision: Precision::Q8,
        }
    }
}

/// One that is empty counts as unset.
struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.0(name)?.into_string().ok().filter(|value| !value.is_empty())
    }

    fn seconds(&self, name: &str) -> Option<Duration> {
        let seconds: u32 = self.text(name)?.trim().parse().ok()?;
        (seconds > 0).then(|| Duration::from_secs(seconds.into()))
    }

    /// No shell has expanded the `~` or the `$NAME` of a value from a `.env` file or a container.
    fn path(&self, name: &str) -> Option<PathBuf> {
        let value = self.0(name).filter(|value| !value.is_empty())?;
        let expanded = value.to_str().map(|text| {
            PathBuf::from(&*shellexpand::env_with_context_no_errors(text, |name| self.text(name)))
        });
        let path = expanded.unwrap_or_else(|| value.into());
        Some(path.strip_prefix("~").map_or(path.clone(), |rest| self.user_home().join(rest)))
    }

    fn user_home(&self) -> PathBuf {
        let named = self.text("HOME").filter(|_| cfg!(unix)).map(PathBuf::from);
        named.or_else(env::home_dir).unwrap_or_default()
    }

    fn hf_home(&self) -> PathBuf {
        self.path("HF_HOME").unwrap_or_else(|| {
            let caches = self.path("XDG_CACHE_HOME");
            caches.unwrap_or_else(|| self.user_home().join(".cache")).join("huggingface")
        })
    }

    /// A profile stands alone: where it is missing, no other account's token takes its place.
    fn token(&self) -> Option<String> {
        let login = self.path("HF_TOKEN_PATH").unwrap_or_else(|| self.hf_home().join("token"));
        let token = match self.text("HF_PROFILE") {
            Some(profile) => {
                let stored = fs::read_to_string(login.with_file_name("stored_tokens")).ok()?;
                token_of_profile(&stored, &profile)?.to_owned()
            }
            None => self.text("HF_TOKEN").or_else(|| fs::read_to_string(login).ok())?,
        };
        Some(token.trim().to_owned()).filter(|token| !token.is_empty())
    }
}

fn is_on(value: Option<String>) -> bool {
    value.is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

/// `stored` is an INI file, with a section for each login.
fn token_of_profile<'a>(stored: &'a str, profile: &str) -> Option<&'a str> {
    let heading = format!("[oauth-{profile}]");
    let rest = stored.lines().map(str::trim).skip_while(|line| *line != heading).skip(1);
    let section = rest.take_while(|line| !line.starts_with('['));
    let mut pairs = section.filter_map(|line| line.split_once('='));
    pairs.find(|(key, _)| key.trim() == "hf_token").map(|(_, token)| token)
}
