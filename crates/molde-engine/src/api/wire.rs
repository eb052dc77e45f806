//! Reads a request from the JSON of the Messages API.
//!
//! An unknown field is ignored, unless ignoring it could drop a constraint unnoticed. Rules that
//! span several fields are in `validate`, where they also cover requests built in Rust.

use molde_schema::KeyOrder;
use serde_json::Value;

use super::field::Field;
use super::quick;
use super::validate::require_shallow;
use super::{
    Block, Format, Message, Request, Role, Sharing, Thinking, Tool, ToolChoice, ToolResult, ToolUse,
};
use crate::{Error, Sampling, json};

const MIN_THINKING_BUDGET: u32 = 1024;

impl Request {
    /// Reads the body of `POST /v1/messages` from its UTF-8 bytes.
    pub fn from_slice(body: &[u8]) -> Result<Self, Error> {
        let invalid = |reason| Error::invalid("request", reason);
        let text = str::from_utf8(body).map_err(|error| invalid(error.to_string()))?;
        let body = json::parse(text.trim_start_matches('\u{feff}'));
        Self::from_json(&body.map_err(|error| invalid(error.to_string()))?)
    }

    /// Reads a body that is parsed already. [`json::parse`] parses one without losing a key.
    pub fn from_json(body: &Value) -> Result<Self, Error> {
        require_shallow(body, || "request".to_owned())?;
        let body = Field::root(body);
        reject_unsupported(&body)?;
        let choice = body.optional("tool_choice", tool_choice)?;
        let (tool_choice, single_call) = choice.unwrap_or_default();
        let (thinking, omit_thinking) = body.optional("thinking", thinking)?.unwrap_or_default();
        let mut request = Self {
            max_tokens: Some(body.required("max_tokens")?.count()?),
            system: body.optional("system", plain_text)?,
            messages: body.required("messages")?.each(message)?,
            format: body.optional("output_config", output_config)?.flatten(),
            tools: body.list("tools", tool)?,
            tool_choice,
            max_tool_calls: single_call.then_some(1),
            thinking,
            omit_thinking,
            stop_sequences: body.list("stop_sequences", Field::string)?,
            ..Self::default()
        };
        request.read_shared_fields(&body)?;
        Ok(request)
    }

    /// Adds the fields that are alike in every API: the sampling, and molde's own.
    #[doc(hidden)]
    pub fn read_shared_fields(&mut self, body: &Field) -> Result<(), Error> {
        self.model = body.optional("model", Field::string)?;
        self.finish = body.flag("finish")?;
        self.confidence = body.flag("confidence")?;
        self.plain = body.flag("plain")?;
        self.quote = body.flag("quote")?;
        self.hide_schema = body.flag("hide_schema")?;
        self.key_order = body.optional("key_order", key_order)?;
        self.sharing = body.optional("cache_salt", salt)?.unwrap_or_default();
        self.max_tool_calls =
            self.max_tool_calls.or(body.optional("max_tool_calls", Field::count)?);
        self.sampling = sampling(body)?;
        self.stream = body.flag("stream")?;
        if let Some((format, field)) = quick::read(body)?
            && let Some(other) = self.format.replace(format.read_from(&field))
        {
            return Err(field.error(format!("cannot be used with `{}`", other.field())));
        }
        Ok(())
    }
}

fn sampling(body: &Field) -> Result<Sampling, Error> {
    let number = |key| body.optional(key, Field::float);
    let temperature = number("temperature")?;
    Ok(Sampling {
        temperature: temperature.unwrap_or(0.0),
        greedy_thinking: temperature == Some(0.0),
        top_k: body.optional("top_k", Field::count)?,
        top_p: number("top_p")?,
        min_p: number("min_p")?,
        presence_penalty: number("presence_penalty")?.unwrap_or(0.0),
        frequency_penalty: number("frequency_penalty")?.unwrap_or(0.0),
        // The second is llama.cpp's name for it.
        repetition_penalty: number("repetition_penalty")?.or(number("repeat_penalty")?),
        seed: body.optional("seed", Field::unsigned)?,
    })
}

fn key_order(order: &Field) -> Result<KeyOrder, Error> {
    match order.str()? {
        "declared" => Ok(KeyOrder::Declared),
        "required_first" | "required-first" => Ok(KeyOrder::RequiredFirst),
        "any" => Ok(KeyOrder::Any),
        _ => Err(order.expected("'declared', 'required_first' or 'any'")),
    }
}

/// An empty salt is what a client sends for want of one, so all such clients would share it.
fn salt(salt: &Field) -> Result<Sharing, Error> {
    match salt.str()? {
        "" => Err(salt.expected("a string that is not empty")),
        salt => Ok(Sharing::Salted(salt.to_owned())),
    }
}

fn reject_unsupported(body: &Field) -> Result<(), Error> {
    if body.get("thread")?.is_some() {
        return Err(Error::ThreadUnsupported);
    }
    for (key, reason) in [
        ("output_format", "this field is retired; use `output_config.format`"),
        ("response_format", "this field belongs to another API; use `output_config.format`"),
        ("json_schema", "this field belongs to another API; use `output_config.format`"),
        ("container", "containers are not supported"),
        ("compaction", "compaction is not supported"),
        ("mcp_servers", "MCP servers are not supported; declare their tools in `tools`"),
    ] {
        if let Some(field) = body.get(key)?.filter(|field| *field.value != serde_json::json!([])) {
            return Err(field.error(reason));
        }
    }
    Ok(())
}

fn output_config(config: &Field) -> Result<Option<Format>, Error> {
    if let Some(misplaced) = config.get("schema")?.or(config.get("json_schema")?) {
        return Err(misplaced.error("a schema belongs in `output_config.format.schema`"));
    }
    config.optional("format", |format| {
        let kind = format.required("type")?;
        if kind.str()? != "json_schema" {
            return Err(kind.expected("'json_schema'"));
        }
        format.allow_only(&["type", "schema"])?;
        Ok(Format::new(format.required("schema")?.value.clone()))
    })
}

fn tool(tool: &Field) -> Result<Tool, Error> {
    let strict = tool.flag("strict")?;
    match tool.optional("type", Field::str)? {
        None | Some("custom") => {}
        Some(kind) if strict => {
            return Err(tool.required("strict")?.error(format!("not supported on `{kind}`")));
        }
        Some(kind) => {
            let reason = format!("`{kind}` is not supported; only custom tools are");
            return Err(tool.required("type")?.error(reason));
        }
    }
    // A schema under another API's name would otherwise pass for a tool with no input.
    let schema = match tool.first_of(&["parameters", "inputSchema", "schema"])? {
        Some(_) => Some(tool.required("input_schema")?),
        None => tool.get("input_schema")?,
    };
    Ok(Tool {
        name: tool.required("name")?.string()?,
        description: tool.optional("description", Field::string)?,
        input_schema: schema.map_or_else(Tool::no_input, |schema| schema.value.clone()),
        strict,
        input_examples: tool.list("input_examples", |example| Ok(example.value.clone()))?,
    })
}

/// The choice, and whether it allows only a single call.
fn tool_choice(choice: &Field) -> Result<(ToolChoice, bool), Error> {
    let kind = choice.required("type")?;
    let read = match kind.str()? {
        "auto" => ToolChoice::Auto,
        "any" => ToolChoice::Any,
        "tool" => ToolChoice::Tool(choice.required("name")?.string()?),
        "none" => ToolChoice::None,
        _ => return Err(kind.expected("'auto', 'any', 'tool' or 'none'")),
    };
    Ok((read, choice.flag("disable_parallel_tool_use")?))
}

/// The mode, and whether the thoughts are to be omitted.
fn thinking(thinking: &Field) -> Result<(Thinking, bool), Error> {
    let kind = thinking.required("type")?;
    let mode = match kind.str()? {
        "enabled" => {
            let budget = thinking.required("budget_tokens")?;
            let budget_tokens = budget.count()?;
            if budget_tokens < MIN_THINKING_BUDGET {
                return Err(budget.expected(&format!("at least {MIN_THINKING_BUDGET}")));
            }
            Thinking::Enabled { budget_tokens }
        }
        "adaptive" => Thinking::Adaptive,
        "disabled" | "between_tools" => Thinking::Disabled,
        _ => return Err(kind.expected("'enabled', 'adaptive' or 'disabled'")),
    };
    Ok((mode, thinking.optional("display", Field::str)? == Some("omitted")))
}

fn message(message: &Field) -> Result<Message, Error> {
    let role = message.required("role")?;
    let role = match role.str()? {
        "user" => Role::User,
        "assistant" => Role::Assistant,
        "system" => Role::System,
        _ => return Err(role.expected("'user', 'assistant' or 'system'")),
    };
    let content = message.required("content")?;
    let content = match content.value {
        Value::String(text) => vec![Block::text(text)],
        _ => content.each(block)?.into_iter().flatten().collect(),
    };
    Ok(Message { role, content })
}

/// A content block, or `None` for one that a local model has no use for.
fn block(block: &Field) -> Result<Option<Block>, Error> {
    Ok(Some(match block.required("type")?.str()? {
        "thinking" => Block::Thinking {
            thinking: block.required("thinking")?.string()?,
            signature: block.optional("signature", Field::string)?.unwrap_or_default(),
        },
        "redacted_thinking" => return Ok(None),
        "tool_use" => Block::ToolUse(ToolUse::new(
            block.required("id")?.str()?,
            block.required("name")?.str()?,
            block.required("input")?.object()?.clone().into(),
        )),
        "tool_result" => Block::ToolResult(tool_result(block)?),
        _ => Block::text(block_text(block)?),
    }))
}

fn tool_result(block: &Field) -> Result<ToolResult, Error> {
    let failed = block.optional("status", |status| match status.str()? {
        "completed" => Ok(false),
        "failed" => Ok(true),
        _ => Err(status.expected("'completed' or 'failed'")),
    })?;
    Ok(ToolResult {
        tool_use_id: block.required("tool_use_id")?.string()?,
        content: block.optional("content", plain_text)?.unwrap_or_default(),
        is_error: block.flag("is_error")? || failed == Some(true),
    })
}

/// A string, or a list of blocks that can all be read as text.
fn plain_text(content: &Field) -> Result<String, Error> {
    match content.value {
        Value::String(text) => Ok(text.clone()),
        _ => Ok(content.each(block_text)?.join("\n\n")),
    }
}

fn block_text(block: &Field) -> Result<String, Error> {
    let kind = block.required("type")?.str()?;
    let (notes, body) = match kind {
        "text" => return block.required("text")?.string(),
        "document" => (["title", "context"], document_source(&block.required("source")?)?),
        "search_result" => (["title", "source"], plain_text(&block.required("content")?)?),
        _ => return Err(block.error(format!("`{kind}` blocks are not supported here"))),
    };
    if let Some(citations) = block.get("citations")?
        && citations.flag("enabled")?
    {
        return Err(citations.error("citations are not supported, with or without a format"));
    }
    let mut text = format!("<{kind}>\n");
    for key in notes {
        if let Some(note) = block.optional(key, Field::str)? {
            text += &format!("{key}: {note}\n");
        }
    }
    Ok(format!("{text}{body}\n</{kind}>"))
}

fn document_source(source: &Field) -> Result<String, Error> {
    match source.required("type")?.str()? {
        "text" => source.required("data")?.string(),
        "content" => plain_text(&source.required("content")?),
        kind => Err(source.error(format!("`{kind}` documents are not supported; send the text"))),
    }
}
