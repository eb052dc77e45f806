//! llama-server as a contender: a child process on loopback, asked through `/completion`.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::Agent;

use super::{Answer, Answerer, CONTEXT, Generate, Question};
use crate::workload::{MAX_TOKENS, Workload};

const PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Server<'a> {
    child: Child,
    agent: Agent,
    url: String,
    schema: &'a Value,
}

#[derive(Deserialize)]
struct Completion {
    content: String,
    tokens_evaluated: usize,
    timings: Timings,
}

#[derive(Deserialize)]
struct Timings {
    prompt_n: usize,
    predicted_n: usize,
    predicted_ms: f64,
}

impl<'a> Server<'a> {
    pub fn start(settings: &Generate, model: &Path, workload: &'a Workload) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut command = Command::new(&settings.server);
        command.arg("--model").arg(model).arg("--offline");
        for (option, value) in [
            ("--host", address.ip().to_string()),
            ("--port", address.port().to_string()),
            ("--threads", settings.threads.to_string()),
            ("--parallel", settings.slots.to_string()),
            ("--ctx-size", CONTEXT.to_string()),
        ] {
            command.args([option, &value]);
        }
        let child = (command.args(&settings.server_args).stdout(Stdio::null()))
            .stderr(Stdio::null())
            .spawn()
            .with_context(|| format!("cannot start {}; see --server", settings.server.display()))?;
        let agent =
            Agent::config_builder().proxy(None).timeout_global(Some(PATIENCE)).build().into();
        let mut server =
            Self { child, agent, url: format!("http://{address}"), schema: &workload.schema };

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
}

impl Answerer for Server<'_> {
    fn answer(&self, question: &Question) -> Result<Answer> {
        let body = json!({
            "prompt": question.tokens,
            "json_schema": self.schema,
            "n_predict": MAX_TOKENS,
            "temperature": 0,
            "cache_prompt": true,
        });
        let request = self.agent.post(format!("{}/completion", self.url));
        let mut response = request.content_type("application/json").send(body.to_string())?;
        let Completion { content, tokens_evaluated, timings } =
            serde_json::from_slice(&response.body_mut().read_to_vec()?)?;
        ensure!(tokens_evaluated == question.tokens.len(), "llama-server changed the prompt");
        Ok(Answer {
            text: content,
            read: timings.prompt_n,
            written: timings.predicted_n,
            passes: timings.predicted_n,
            writing: Duration::from_secs_f64(timings.predicted_ms / 1e3),
        })
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
