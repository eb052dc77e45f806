//! What the system text tells the model of a request's format and tools.

use molde_schema::{Options, standard_form};

use super::outline::{Lists, fields, outline, with_formats_in_words};
use super::syntax::CallSyntax;
use super::tojson::dumps;
use crate::{Format, Request, Tool};

/// How a schema is shown.
#[derive(Clone, Copy)]
pub(super) enum Showing {
    AsWritten,
    InWords(Lists),
}

pub(super) fn for_format(format: &Format, request: &Request, showing: Showing) -> String {
    let lead = if request.tools.is_empty() { "Answer" } else { "Give your final answer" };
    lead.to_owned() + &of_answer(format, showing)
}

/// For a tool that is sure to be called, whose input is then asked for like a format's value.
pub(super) fn for_input(tool: &Tool, showing: Showing) -> String {
    let format = Format::new(tool.input_schema.clone());
    let purpose = Some(description(tool)).filter(|it| !it.is_empty());
    format!("{}\n\nAnswer{}", purpose.as_ref().unwrap_or(&tool.name), of_answer(&format, showing))
}

/// One of the declarations in [`for_tools`].
pub(super) fn for_tool(tool: &Tool, showing: Showing) -> String {
    let (schema, options) = (&tool.input_schema, Options::default());
    let arguments = match showing {
        Showing::AsWritten => format!(" {}", dumps(schema)),
        // The lists are shown, since a call's options have no prior.
        Showing::InWords(_) => {
            let schema = &standard_form(schema, &options);
            fields(schema).unwrap_or_else(|| format!(" {}", dumps(&with_formats_in_words(schema))))
        }
    };
    format!("{}: {}\nArguments:{arguments}", tool.name, description(tool))
}

/// For a model whose template does not declare tools. It is the same for any `tool_choice`, so that
/// the cached prefix holds.
pub(super) fn for_tools(declarations: &str, syntax: &CallSyntax) -> String {
    format!(
        "If none of the tools can be used for a query, point that out and make no call.\n\n\
         You can call these tools:\n<tools>\n{declarations}\n</tools>\n\n\
         Write your calls as a list:\n{}",
        syntax.write_calls([("NAME".to_owned(), "{ARGUMENTS}".to_owned())]),
    )
}

pub(super) fn description(tool: &Tool) -> String {
    let examples = tool.input_examples.iter().map(|input| format!("Example: {}", dumps(input)));
    paragraphs(tool.description.iter().cloned().chain(examples))
}

pub(super) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// What follows "Answer".
fn of_answer(format: &Format, showing: Showing) -> String {
    if format.says_nothing() {
        let kind = if format.schema["type"] == "object" { "with a JSON object" } else { "in JSON" };
        let wish = format.schema["description"].as_str().unwrap_or_default().to_owned();
        return paragraphs([format!(" {kind}."), wish]);
    }
    let shown = |schema| match showing {
        Showing::AsWritten => dumps(schema),
        Showing::InWords(_) => dumps(&with_formats_in_words(schema)),
    };
    if let Showing::InWords(lists) = showing
        && let Some(outline) = outline(&format.standard_schema(), lists)
    {
        return format!(" in JSON{outline}");
    }
    let mut text = format!(" in JSON that follows this schema:\n{}", shown(&format.schema));
    for (uri, document) in &format.options.documents {
        text += &format!("\n\nThe schema at {uri} is:\n{}", shown(document));
    }
    text
}
