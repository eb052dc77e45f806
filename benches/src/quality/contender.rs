//! Who answers a task, and how each is asked.

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use molde::{Block, Engine, Message, Request, Tool};
use serde::Serialize;
use serde_json::{Value, json};

use super::tf_idf::Centroids;
use crate::llama_server::{Conditions, LlamaServer};
use crate::task::{Record, Task};
use crate::workload::MAX_TOKENS;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Contender {
    /// With its defaults
    Molde,
    /// With what it has learnt from the examples
    Learnt,
    /// With every free string quoted
    Quote,
    /// Token by token, with the schema shown as written
    Plain,
    /// Through its chat completions, with the schema shown as written
    LlamaServer,
    /// The nearest centroid of the examples, with no model
    TfIdf,
}

#[derive(Default, Serialize)]
pub(super) struct Answer {
    /// Null if there is no complete value.
    pub value: Value,
    /// Each name and input. `None` if a call was begun and cut.
    pub calls: Option<Vec<(String, Value)>>,
    /// The probability of the least sure leaf.
    pub confidence: Option<f32>,
    /// All that the contender sent.
    pub reply: Value,
}

pub(super) enum Answerer {
    /// With what all its requests share.
    Molde(Box<(Engine, Request)>),
    Server(LlamaServer),
    TfIdf(Centroids),
}

impl Answerer {
    pub fn start(
        contender: Contender,
        (conditions, model): (&Conditions, &Path),
        task: &Task,
    ) -> Result<Self> {
        let request = task.request().with_confidence(true);
        let request = match contender {
            Contender::LlamaServer => {
                return Ok(Self::Server(LlamaServer::start(conditions, model)?));
            }
            Contender::TfIdf => return Ok(Self::TfIdf(Centroids::new(&task.examples))),
            Contender::Quote => request.with_quote(true),
            Contender::Plain => request.with_plain(true),
            Contender::Molde | Contender::Learnt => request,
        };
        let engine = Engine::load(model, conditions.engine_options())?;
        if contender != Contender::Learnt {
            return Ok(Self::Molde((engine, request).into()));
        }
        let examples = task.examples.iter().map(Record::example).collect();
        let fit = engine.study(&request, examples, |_, _| {})?.fit();
        Ok(Self::Molde((engine, request.with_fit(fit)?).into()))
    }

    pub fn answer(&self, task: &Task, record: &Record) -> Result<Answer> {
        match self {
            Self::Molde(both) => ask_molde(&both.0, &both.1, record),
            Self::Server(server) => ask_server(server, task, record),
            Self::TfIdf(it) => Ok(Answer { value: it.classify(&record.text), ..Answer::default() }),
        }
    }
}

fn ask_molde(engine: &Engine, shared: &Request, record: &Record) -> Result<Answer> {
    let mut request = shared.clone().with_message(Message::user(&record.text));
    for tool in record.tools.iter().flatten() {
        let [name, description] = ["name", "description"].map(|it| tool[it].as_str().unwrap_or(""));
        request.tools.push(Tool::new(name, description, tool["input_schema"].clone()));
    }
    let reply = engine.create(&request)?;
    let calls =
        Vec::from_iter(reply.tool_calls().map(|call| (call.name.clone(), call.input.clone())));
    let has_begun = reply.content.iter().any(|block| matches!(block, Block::ToolUse(_)));
    let leaves = reply.stop.confidence.iter().flatten();
    Ok(Answer {
        value: reply.parse_finished().map(|(value, _)| value).unwrap_or_default(),
        calls: (has_begun != calls.is_empty()).then_some(calls),
        confidence: leaves.map(|leaf| leaf.probability).reduce(f32::min),
        reply: json!(reply),
    })
}

fn ask_server(server: &LlamaServer, task: &Task, record: &Record) -> Result<Answer> {
    // It enforces a schema without showing it, so its manual says to put that in the prompt.
    let shown =
        task.schema.as_ref().map(|it| format!("Answer in JSON that follows this schema:\n{it}"));
    let system = Vec::from_iter(task.system.clone().into_iter().chain(shown)).join("\n\n");
    let mut body = json!({
        "max_tokens": MAX_TOKENS,
        "temperature": 0,
        "messages": [{ "role": "system", "content": system }, { "role": "user", "content": record.text }],
    });
    if let Some(schema) = &task.schema {
        body["response_format"] =
            json!({ "type": "json_schema", "json_schema": { "schema": schema } });
    }
    if let Some(tools) = &record.tools {
        let function = |it: &Value| json!({ "name": it["name"], "description": it["description"], "parameters": it["input_schema"] });
        body["tools"] = tools
            .iter()
            .map(|it| json!({ "type": "function", "function": function(it) }))
            .collect();
    }
    let reply: Value = server.post("/v1/chat/completions", &body)?;
    let message = &reply["choices"][0]["message"];
    let parse = |text: &Value| serde_json::from_str(text.as_str()?).ok();
    let call = |it: &Value| {
        Some((it["function"]["name"].as_str()?.to_owned(), parse(&it["function"]["arguments"])?))
    };
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(call).collect();
    Ok(Answer {
        value: parse(&message["content"]).unwrap_or_default(),
        calls,
        confidence: None,
        reply,
    })
}
