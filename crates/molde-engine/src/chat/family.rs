//! How model families write calls, as rows of data.
//!
//! A model is matched to a row by what its template renders, never by its name. Any part of a row's
//! text that spells one of the vocabulary's markers is that token.

use molde_grammar::ValueSyntax::{CompactJson, Delimited, Empty, Json, Python, Text};
use molde_grammar::{Form, Layout, ValueSyntax};

use super::syntax::CallSyntax;

const BLANK: CallSyntax = CallSyntax {
    name: "",
    trigger: None,
    open: "",
    calls: &[],
    separators: &[""],
    close: "",
    may_omit_close: false,
    id: ["", ""],
    layout: None,
    handover: None,
    cue: None,
};

const LINE_BREAKS: &[&str] = &["\n", "", "\n\n"];

const fn form(
    before: &'static str,
    value: ValueSyntax<'static>,
    after: &'static str,
) -> Form<'static> {
    Form { before, value, after }
}

/// Qwen2.5, Qwen3, Hermes, Granite and SmolLM3.
const TAGGED: CallSyntax = CallSyntax {
    name: "tagged JSON",
    trigger: Some("<tool_call>"),
    calls: &["<tool_call>\n{\"name\": \"$name\", \"arguments\": $input}\n</tool_call>"],
    separators: &["\n"],
    cue: Some("<tool_call>\n{\"name\": "),
    ..BLANK
};

const LLAMA_3: CallSyntax = CallSyntax {
    name: "Llama 3",
    calls: &[r#"{"name": "$name", "parameters": $input}"#],
    separators: &["; "],
    ..BLANK
};

const MISTRAL_NEMO: CallSyntax = CallSyntax {
    name: "Mistral list",
    trigger: Some("[TOOL_CALLS]"),
    open: "[TOOL_CALLS][",
    calls: &[r#"{"name": "$name", "arguments": $input$id}"#],
    separators: &[", "],
    close: "]",
    id: [r#", "id": ""#, "\""],
    ..BLANK
};

const MISTRAL_7B: CallSyntax = CallSyntax { open: "[TOOL_CALLS] [", ..MISTRAL_NEMO };

/// Ministral 3, Devstral, and Mistral Small 3.2 and later.
const MINISTRAL: CallSyntax = CallSyntax {
    name: "Ministral",
    trigger: Some("[TOOL_CALLS]"),
    calls: &["[TOOL_CALLS]$name$id[ARGS]$input"],
    id: ["[CALL_ID]", ""],
    ..BLANK
};

/// gpt-oss. Its template writes the first spelling, and the model mostly the second.
const HARMONY: CallSyntax = CallSyntax {
    name: "harmony",
    calls: &[
        " to=functions.$name<|channel|>commentary json<|message|>$input",
        "<|channel|>commentary to=functions.$name <|constrain|>json<|message|>$input",
        "<|channel|>commentary to=functions.$name json<|message|>$input",
    ],
    separators: &[],
    handover: Some("<|call|>"),
    ..BLANK
};

/// Also R1 and its distillations.
const DEEPSEEK_3: CallSyntax = CallSyntax {
    name: "DeepSeek V3",
    trigger: Some("<｜tool▁calls▁begin｜>"),
    open: "<｜tool▁calls▁begin｜>",
    calls: &[
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>$name\n```json\n$input\n```<｜tool▁call▁end｜>",
    ],
    separators: &["\n"],
    close: "<｜tool▁calls▁end｜>",
    // Its template does, after a single call.
    may_omit_close: true,
    ..BLANK
};

const DEEPSEEK_3_1: CallSyntax = CallSyntax {
    name: "DeepSeek V3.1",
    calls: &["<｜tool▁call▁begin｜>$name<｜tool▁sep｜>$input<｜tool▁call▁end｜>"],
    separators: &[""],
    ..DEEPSEEK_3
};

const DEEPSEEK_4: CallSyntax = CallSyntax {
    name: "DeepSeek V4",
    trigger: Some("<｜DSML｜"),
    open: "<｜DSML｜ calls>\n",
    calls: &["<｜DSML｜ invoke name=\"$name\">$input"],
    separators: &["\n"],
    close: "\n</｜DSML｜ calls>",
    layout: Some(Layout {
        open: "\n",
        before_key: "<｜DSML｜ parameter name=\"",
        forms: &[
            form(r#"" string="true">"#, Text, "</｜DSML｜ parameter>"),
            form(r#"" string="false">"#, Json, "</｜DSML｜ parameter>"),
        ],
        separator: "\n",
        close: "\n</｜DSML｜ invoke>",
    }),
    ..BLANK
};

const PARAMETER_TAGS: Layout = Layout {
    open: "\n",
    before_key: "<parameter=",
    forms: &[
        form(">\n", Json, "\n</parameter>\n"),
        form(">\n", Text, "\n</parameter>\n"),
        form(">\n</parameter>\n", Empty, ""),
    ],
    separator: "",
    close: "</function>",
};

/// Qwen3.6 and later, Qwen3-Coder-Next and LFM3.
const QWEN_3_6: CallSyntax = CallSyntax {
    name: "parameter tags",
    trigger: Some("<tool_call>"),
    calls: &["<tool_call>\n<function=$name>$input\n</tool_call>"],
    separators: LINE_BREAKS,
    layout: Some(PARAMETER_TAGS),
    ..BLANK
};

/// Qwen3.5, Qwen3-Coder and Nemotron 3, which write `True` and `None`.
const QWEN_3_5: CallSyntax = CallSyntax {
    layout: Some(Layout {
        forms: &[
            form(">\n", Python, "\n</parameter>\n"),
            PARAMETER_TAGS.forms[1],
            PARAMETER_TAGS.forms[2],
        ],
        ..PARAMETER_TAGS
    }),
    ..QWEN_3_6
};

const ARGUMENT_TAGS: Layout = Layout {
    open: "",
    before_key: "<arg_key>",
    forms: &[
        form("</arg_key><arg_value>", Json, "</arg_value>"),
        form("</arg_key><arg_value>", Text, "</arg_value>"),
    ],
    separator: "",
    close: "</tool_call>",
};

/// GLM 4.7 and later, and Laguna.
const GLM_4_7: CallSyntax = CallSyntax {
    name: "argument tags",
    trigger: Some("<tool_call>"),
    calls: &["<tool_call>$name$input"],
    separators: LINE_BREAKS,
    layout: Some(ARGUMENT_TAGS),
    handover: Some("<|observation|>"),
    ..BLANK
};

const GLM_4_5: CallSyntax = CallSyntax {
    layout: Some(Layout {
        open: "\n",
        forms: &[
            form("</arg_key>\n<arg_value>", Json, "</arg_value>\n"),
            form("</arg_key>\n<arg_value>", Text, "</arg_value>\n"),
        ],
        ..ARGUMENT_TAGS
    }),
    ..GLM_4_7
};

const GEMMA_4: CallSyntax = CallSyntax {
    name: "Gemma 4",
    trigger: Some("<|tool_call>"),
    calls: &["<|tool_call>call:$name$input<tool_call|>"],
    layout: Some(Layout {
        open: "{",
        before_key: "",
        forms: &[form(":", Delimited("<|\"|>"), "")],
        separator: ",",
        close: "}",
    }),
    handover: Some("<|tool_response>"),
    ..BLANK
};

const LFM_2: CallSyntax = CallSyntax {
    name: "pythonic",
    trigger: Some("<|tool_call_start|>"),
    open: "<|tool_call_start|>[",
    calls: &["$name$input"],
    separators: &[", "],
    close: "]<|tool_call_end|>",
    layout: Some(Layout {
        open: "(",
        before_key: "",
        forms: &[form("=", Python, "")],
        separator: ", ",
        close: ")",
    }),
    cue: Some("List of tools: "),
    ..BLANK
};

const OLMO_3: CallSyntax = CallSyntax {
    trigger: Some("<function_calls>"),
    open: "<function_calls>",
    separators: &["\n"],
    close: "</function_calls>",
    cue: None,
    ..LFM_2
};

const MUSE: CallSyntax = CallSyntax {
    name: "Muse",
    calls: &[
        " to=$name<|message|><atem:function_calls>\n<atem:invoke name=\"$name\">$input\n</atem:function_calls>",
    ],
    separators: &["<|eom|><|start|>assistant"],
    layout: Some(Layout {
        open: "\n",
        before_key: "<atem:parameter name=\"",
        forms: &[
            form("\">", Json, "</atem:parameter>\n"),
            form("\">", Text, "</atem:parameter>\n"),
        ],
        separator: "",
        close: "</atem:invoke>",
    }),
    ..BLANK
};

const MINICPM_5: CallSyntax = CallSyntax {
    name: "MiniCPM5",
    trigger: Some("<function "),
    calls: &["<function name=\"$name\">$input"],
    separators: LINE_BREAKS,
    layout: Some(Layout {
        open: "",
        before_key: "<param name=\"",
        forms: &[
            form("\">", Python, "</param>"),
            form("\">", Text, "</param>"),
            form("\"><![CDATA[", Text, "]]></param>"),
        ],
        separator: "",
        close: "</function>",
    }),
    ..BLANK
};

const INKLING: CallSyntax = CallSyntax {
    name: "Inkling",
    calls: &[r#"$name<|content_invoke_tool_json|>{"name":"$name","args":$input}<|end_message|>"#],
    separators: &["<|message_model|>"],
    layout: Some(Layout {
        open: "{",
        before_key: "\"",
        forms: &[form("\":", CompactJson, "")],
        separator: ",",
        close: "}",
    }),
    handover: Some("<|content_model_end_sampling|>"),
    ..BLANK
};

/// The syntaxes that a template may speak itself. The first that fits is taken.
pub(super) const NATIVE: [&CallSyntax; 19] = [
    &TAGGED,
    &LLAMA_3,
    &MISTRAL_NEMO,
    &MISTRAL_7B,
    &MINISTRAL,
    &HARMONY,
    &DEEPSEEK_3,
    &DEEPSEEK_3_1,
    &DEEPSEEK_4,
    &QWEN_3_6,
    &QWEN_3_5,
    &GLM_4_7,
    &GLM_4_5,
    &GEMMA_4,
    &LFM_2,
    &OLMO_3,
    &MUSE,
    &MINICPM_5,
    &INKLING,
];

/// What every other model is taught in its prompt. Small models call far more readily with a list
/// than with one call to a tag.
pub(super) const GENERIC: &CallSyntax = &CallSyntax {
    trigger: Some("<tool_call>"),
    open: "<tool_call>[",
    calls: &[r#"{"name": "$name", "arguments": $input}"#],
    separators: &[", "],
    close: "]</tool_call>",
    ..BLANK
};

/// What such a model writes where the tool is settled: its input alone, as it would for a format.
pub(super) const BARE: &CallSyntax =
    &CallSyntax { calls: &["$input"], separators: &["\n"], ..BLANK };
