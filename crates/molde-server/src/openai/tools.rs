//! `tools`, `tool_choice` and `parallel_tool_calls`.

use std::collections::HashSet;

use molde_engine::{Error, Field, Request, Tool, ToolChoice};
use serde_json::json;

use super::Names;

pub(super) fn read(body: &Field, request: &mut Request, names: &mut Names) -> Result<(), Error> {
    let mut tools = body.list("tools", |it| Ok((tool(it)?, function(it)?.path)))?;
    request.tool_choice = match body.get("tool_choice")? {
        None => ToolChoice::Auto,
        Some(choice) if choice.value.is_string() => mode(&choice)?,
        Some(choice) if choice.value["type"] == "allowed_tools" => {
            let allowed = choice.get("allowed_tools")?.unwrap_or(choice);
            let kept =
                allowed.required("tools")?.each(|it| function(it)?.required("name")?.str())?;
            let kept = HashSet::<&str>::from_iter(kept);
            tools.retain(|(tool, _)| kept.contains(&*tool.name));
            if tools.len() < kept.len() {
                return Err(allowed.error("it names a tool that is not in `tools`"));
            }
            mode(&allowed.required("mode")?)?
        }
        Some(choice) => {
            let name = function(&choice)?.required("name")?;
            names.chosen_tool.clone_from(&name.path);
            ToolChoice::Tool(name.string()?)
        }
    };
    (request.tools, names.tools) = tools.into_iter().unzip();
    let is_single = body.optional("parallel_tool_calls", Field::boolean)? == Some(false);
    request.max_tool_calls = is_single.then_some(1);
    Ok(())
}

fn mode(mode: &Field) -> Result<ToolChoice, Error> {
    match mode.str()? {
        "none" => Ok(ToolChoice::None),
        "auto" => Ok(ToolChoice::Auto),
        "required" | "any" => Ok(ToolChoice::Any),
        _ => Err(mode.expected("'none', 'auto' or 'required'")),
    }
}

/// Chat completions have it under `function`, and the Responses API beside the `type`.
fn function<'a>(tool: &Field<'a>) -> Result<Field<'a>, Error> {
    match tool.optional("type", Field::str)? {
        None | Some("function") => Ok(tool.get("function")?.unwrap_or_else(|| tool.clone())),
        Some(kind) => {
            let reason = format!("`{kind}` tools are not supported; only functions are");
            Err(tool.required("type")?.error(reason))
        }
    }
}

fn tool(tool: &Field) -> Result<Tool, Error> {
    let function = function(tool)?;
    // PHP writes `[]` for `{}`.
    let parameters = function.get("parameters")?.filter(|it| *it.value != json!([]));
    let schema = match parameters.as_ref().map(Field::object).transpose()? {
        // Here `{}` means no parameters, and the root's type goes without saying.
        Some(schema) if !schema.is_empty() => {
            let mut schema = schema.clone();
            schema.entry("type").or_insert_with(|| "object".into());
            schema.into()
        }
        // A misnamed schema would pass for a function with no parameters.
        _ => {
            tool.allow_only(&["type", "function", "name", "description", "strict", "parameters"])?;
            function.allow_only(&["type", "name", "description", "strict", "parameters"])?;
            Tool::no_input()
        }
    };
    let mut read = Tool::new(function.required("name")?.str()?, "", schema);
    read.description = function.optional("description", Field::string)?;
    Ok(read.with_strict(function.flag("strict")? || tool.flag("strict")?))
}
