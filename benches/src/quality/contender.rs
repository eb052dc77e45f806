//! Who answers a task, and how each is asked.

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use molde::{Block, Engine, Request};
use serde::Serialize;
use serde_json::{Value, json};

use super::task::{Record, Task};
use crate::llama_server::{Conditions, LlamaServer};

/// No right answer of a task is so long.
const MAX_TOKENS: u32 = 128;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Contender {
    /// With its defaults
    Molde,
    /// With every free string quoted
    Quote,
    /// Token by token, with the schema shown as written
    Plain,
    /// Through its chat completions, with the schema shown as written
    LlamaServer,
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
    Molde(Box<Engine>, Contender),
    Server(LlamaServer),
}

impl Answerer {
    pub fn start(contender: Contender, conditions: &Conditions, model: &Path) -> Result<Self> {
        Ok(match contender {
            Contender::LlamaServer => Self::Server(LlamaServer::start(conditions, model)?),
            _ => Self::Molde(Engine::load(model, conditions.engine_options())?.into(), contender),
        })
    }

    pub fn answer(&self, task: &Task, record: &Record) -> Result<Answer> {
        match self {
            Self::Molde(engine, contender) => ask_molde(engine, *contender, task, record),
            Self::Server(server) => ask_server(server, task, record),
        }
    }
}

fn ask_molde(
    engine: &Engine,
    contender: Contender,
    task: &Task,
    record: &Record,
) -> Result<Answer> {
    let format = |schema| json!({ "format": { "type": "json_schema", "schema": schema } });
    let reply = engine.create(&Request::from_json(&json!({
        "max_tokens": MAX_TOKENS,
        "system": task.system,
        "messages": [{ "role": "user", "content": record.text }],
        "output_config": task.schema.as_ref().map(format),
        "tools": record.tools,
        "confidence": true,
        "quote": contender == Contender::Quote,
        "plain": contender == Contender::Plain,
    }))?)?;
    let calls =
        Vec::from_iter(reply.tool_calls().map(|call| (call.name.clone(), call.input.clone())));
    let has_begun = reply.content.iter().any(|block| matches!(block, Block::ToolUse(_)));
    let leaves = reply.stop.confidence.iter().flatten();
    Ok(Answer {
        value: reply.parse().unwrap_or_default(),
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
