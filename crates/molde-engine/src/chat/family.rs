//! How model families write calls and thinking, as rows of data.
//!
//! A model is matched to a row by what its template renders, never by its name.

/// Fixed text in pieces. A piece that spells one of the vocabulary's markers is that token.
type Markup = &'static [&'static str];

/// Calls are written `open call (separator call)* close`, and each is
/// `before_name NAME before_input INPUT after_input`.
#[derive(Debug)]
pub(super) struct CallSyntax {
    /// The marker that commits the model to a call. Without one, a declared tool's name does.
    pub trigger: Option<&'static str>,
    pub open: Markup,
    pub before_name: Markup,
    pub before_input: Markup,
    pub after_input: Markup,
    pub separator: Markup,
    pub close: Markup,
    /// Whether the template needs each past call in a message of its own.
    pub one_call_per_message: bool,
}

/// Qwen3, Qwen2.5, Hermes and Granite.
const TAGGED: CallSyntax = CallSyntax {
    trigger: Some("<tool_call>"),
    open: &[],
    before_name: &["<tool_call>", "\n{\"name\": \""],
    before_input: &["\", \"arguments\": "],
    after_input: &["}\n", "</tool_call>"],
    separator: &["\n"],
    close: &[],
    one_call_per_message: false,
};

const LLAMA_3: CallSyntax = CallSyntax {
    trigger: None,
    open: &[],
    before_name: &["{\"name\": \""],
    before_input: &["\", \"parameters\": "],
    after_input: &["}"],
    separator: &["; "],
    close: &[],
    one_call_per_message: true,
};

const MISTRAL: CallSyntax = CallSyntax {
    trigger: Some("[TOOL_CALLS]"),
    open: &["[TOOL_CALLS]", "["],
    before_name: &["{\"name\": \""],
    before_input: &["\", \"arguments\": "],
    after_input: &["}"],
    separator: &[", "],
    close: &["]"],
    one_call_per_message: false,
};

/// The syntaxes that a template may speak itself.
pub(super) const NATIVE: [&CallSyntax; 3] = [&TAGGED, &LLAMA_3, &MISTRAL];

/// What every other model is taught in its prompt. Small models call far more readily with a list
/// than with one call to a tag.
pub(super) const GENERIC: &CallSyntax = &CallSyntax {
    trigger: Some("<tool_call>"),
    open: &["<tool_call>", "["],
    close: &["]", "</tool_call>"],
    ..MISTRAL
};

/// What such a model writes where the tool is settled: its input alone, as it would for a format.
pub(super) const BARE: &CallSyntax = &CallSyntax {
    trigger: None,
    open: &[],
    before_name: &[],
    before_input: &[],
    after_input: &[],
    separator: &["\n"],
    close: &[],
    one_call_per_message: false,
};

impl CallSyntax {
    /// The first call of a turn, up to the end of the tool's name.
    pub fn through_name(&self, name: &str) -> String {
        [self.open, self.before_name, &[name]].concat().concat()
    }

    pub fn is_bare(&self) -> bool {
        self.before_name.is_empty()
    }

    /// Each call is a name and an input.
    pub fn calls(&self, calls: impl IntoIterator<Item = (String, String)>) -> String {
        let call = |(name, input): (String, String)| {
            [self.before_name, &[&name], self.before_input, &[&input], self.after_input]
                .concat()
                .concat()
        };
        let calls = Vec::from_iter(calls.into_iter().map(call)).join(&self.separator.concat());
        [self.open, &[&calls], self.close].concat().concat()
    }
}

/// A turn with thinking is written `open THOUGHTS close header ANSWER`, and one without it
/// `header ANSWER`. The first pieces of `open` and `close` are the markers that commit.
#[derive(Debug)]
pub(super) struct ThinkingSyntax {
    /// What the source of a template with this syntax contains.
    pub signature: &'static str,
    pub open: Markup,
    pub close: Markup,
    pub header: Markup,
}

pub(super) const THINKING: [ThinkingSyntax; 3] = [
    // gpt-oss
    ThinkingSyntax {
        signature: "<|channel|>analysis",
        open: &["<|channel|>", "analysis", "<|message|>"],
        close: &["<|end|>", "<|start|>", "assistant"],
        header: &["<|channel|>", "final", "<|message|>"],
    },
    // Gemma 4
    ThinkingSyntax {
        signature: "<|channel>thought",
        open: &["<|channel>", "thought\n"],
        close: &["<channel|>"],
        header: &[],
    },
    // Qwen3, Qwen3.5, SmolLM3 and DeepSeek-R1
    ThinkingSyntax {
        signature: "<think>",
        open: &["<think>", "\n"],
        close: &["</think>", "\n\n"],
        header: &[],
    },
];
