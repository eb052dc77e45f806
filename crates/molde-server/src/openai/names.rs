//! The engine names a fault's place in the Messages API's words. This gives it the client's.

use molde_engine::Error;

use crate::fault::Fault;

/// The words in which the two APIs differ.
pub(crate) struct Vocabulary {
    /// The list of messages or items.
    pub conversation: &'static str,
    /// The limits on tokens, the one that counts first.
    pub limits: &'static [&'static str],
    /// What to say in place of the Messages API's words.
    pub words: &'static [(&'static str, &'static str)],
}

/// The fields that the parts of a request came in.
pub(crate) struct Names {
    pub(super) vocabulary: &'static Vocabulary,
    pub(super) messages: Vec<String>,
    pub(super) tools: Vec<String>,
    pub(super) chosen_tool: String,
    pub(super) limit: String,
    pub(super) thinking: String,
}

impl Names {
    pub(super) fn new(vocabulary: &'static Vocabulary) -> Self {
        let (messages, tools, chosen_tool, thinking) = Default::default();
        let limit = vocabulary.limits[0].to_owned();
        Self { vocabulary, messages, tools, chosen_tool, limit, thinking }
    }

    pub fn fault(&self, error: Error) -> Fault {
        let is_schemas = matches!(error, Error::Schema { .. } | Error::Hosted(_));
        let mut fault = Fault::from(error);
        let Some(field) = fault.field.take() else { return fault };
        let (renamed, reason) = (self.rename(&field), &fault.message[field.len()..]);
        // What is said of a schema quotes the client's own names.
        let budget = [("thinking.budget_tokens", &*self.thinking)];
        let words = self.vocabulary.words.iter().chain(&budget).filter(|_| !is_schemas);
        let reason = words.fold(reason.to_owned(), |reason, (from, to)| reason.replace(from, to));
        (fault.message, fault.field) = (format!("{renamed}{reason}"), Some(renamed));
        fault
    }

    fn rename(&self, field: &str) -> String {
        let at = |list: &'_ [String], index: &str| list.get(index.parse::<usize>().ok()?).cloned();
        match Vec::from_iter(field.split('.'))[..] {
            ["max_tokens"] => self.limit.clone(),
            ["stop_sequences"] => "stop".to_owned(),
            ["tool_choice", "name"] => self.chosen_tool.clone(),
            ["tools", index, ref rest @ ..] if let Some(tool) = at(&self.tools, index) => {
                let steps = rest.iter().filter(|step| **step != "custom");
                steps.fold(tool, |path, step| {
                    format!("{path}.{}", step.replace("input_schema", "parameters"))
                })
            }
            ["messages", index, ..] if let Some(message) = at(&self.messages, index) => message,
            ["messages", ..] => self.vocabulary.conversation.to_owned(),
            _ => field.to_owned(),
        }
    }
}
