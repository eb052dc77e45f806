//! llama-server as a child process on loopback, and the arguments that all contenders share.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use molde::EngineOptions;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::Agent;

const PATIENCE: Duration = Duration::from_secs(300);

/// The tokens that all slots together may hold.
const CONTEXT: usize = 8192;

/// What molde and llama-server are both given.
#[derive(Args, Clone)]
pub(crate) struct Conditions {
    /// A catalogue name or a GGUF file
    #[arg(long, default_value = "smollm2-360m")]
    pub model: String,
    /// CPU threads
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// Requests that run at once
    #[arg(long, default_value_t = 4)]
    pub slots: usize,
    /// The llama-server program. It is started on a free loopback port
    #[arg(long, value_name = "FILE", default_value = "llama-server")]
    server: PathBuf,
    /// More arguments for llama-server
    #[arg(last = true)]
    server_args: Vec<String>,
}

impl Conditions {
    pub fn engine_options(&self) -> EngineOptions {
        let options = EngineOptions::default().with_context(CONTEXT);
        options.with_parallel(self.slots).with_threads(self.threads)
    }
}

pub(crate) struct LlamaServer {
    child: Child,
    agent: Agent,
    url: String,
}

impl LlamaServer {
    pub fn start(conditions: &Conditions, model: &Path) -> Result<Self> {
        let Conditions { threads, slots, server, server_args, .. } = conditions;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut command = Command::new(server);
        command.arg("--model").arg(model).arg("--offline");
        for (option, value) in [
            ("--host", address.ip().to_string()),
            ("--port", address.port().to_string()),
            ("--threads", threads.to_string()),
            ("--parallel", slots.to_string()),
            ("--ctx-size", CONTEXT.to_string()),
        ] {
            command.args([option, &value]);
        }
        let child = (command.args(server_args).stdout(Stdio::null()).stderr(Stdio::null()))
            .spawn()
            .with_context(|| format!("cannot start {}; see --server", server.display()))?;
        let agent =
            Agent::config_builder().proxy(None).timeout_global(Some(PATIENCE)).build().into();
        let mut server = Self { child, agent, url: format!("http://{address}") };

        let start = Instant::now();
        while server.agent.get(format!("{}/health", server.url)).call().is_err() {
            if let Some(status) = server.child.try_wait()? {
                bail!("{command:?} ended with {status}");
            }
            ensure!(start.elapsed() < PATIENCE, "{command:?} did not become ready");
            thread::sleep(Duration::from_millis(50));
        }
        Ok(server)
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        let request = self.agent.post(format!("{}{path}", self.url));
        let mut response = request.content_type("application/json").send(body.to_string())?;
        Ok(serde_json::from_slice(&response.body_mut().read_to_vec()?)?)
    }
}

impl Drop for LlamaServer {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
