//! Why an engine could not start, and why a request got no reply.

use molde_schema::SchemaError;
use serde_json::{Value, json};

use crate::Reply;

/// Why an [`Engine`](crate::Engine) could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The model file could not be read or run.
    #[cfg(feature = "llama")]
    #[error(transparent)]
    Model(#[from] molde_llama::LoadError),
    /// The model would not fit in memory, so it was not loaded.
    #[cfg(feature = "llama")]
    #[error("{0}; use a smaller model, or lower `context` or `gpu_layers`")]
    Memory(molde_llama::Shortage),
    /// The KV cache could not be set up as the options ask.
    #[error(transparent)]
    Context(#[from] molde_backend::ContextError),
    /// The model's tokens do not make a usable vocabulary.
    #[error(transparent)]
    Vocabulary(#[from] molde_grammar::VocabularyError),
    /// The model has no chat template, so nothing says how to prompt it.
    #[error("this model has no chat template; use its instruction-tuned version")]
    NoTemplate,
    /// The chat template cannot give a sound turn.
    #[error("this model's chat template cannot be used: {0}")]
    Template(String),
    /// An engine option is out of range.
    #[error("`{name}` {reason}")]
    Option {
        /// The field of [`EngineOptions`](crate::EngineOptions), or of a backend's description.
        name: &'static str,
        /// What it must be.
        reason: String,
    },
    /// The system refused to start the decode thread.
    #[error("cannot start the decode thread: {0}")]
    Thread(std::io::Error),
}

/// Why a request got no reply, or a reply gave no value.
///
/// A reply that was cut, finished or refused is still a [`Reply`]; it becomes [`Error::Incomplete`] only
/// when a typed value is asked of it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request breaks the Messages contract.
    #[error("{field}: {reason}")]
    InvalidRequest {
        /// The place in the request, such as `messages.0.content`.
        field: String,
        /// What is wrong there.
        reason: String,
    },
    /// The format's schema, or a strict tool's, cannot be enforced.
    #[error("{field}: {error}")]
    Schema {
        /// The place of the schema in the request.
        field: String,
        /// The keyword and its place in the schema.
        error: Box<SchemaError>,
    },
    /// In hosted mode, the request's schemas are outside what the hosted API accepts.
    #[error("{0}")]
    Hosted(String),
    /// The request asks the server to keep the conversation.
    #[error("thread: conversations are not stored; send the whole history in `messages`")]
    ThreadUnsupported,
    /// The prompt leaves no room in the context for an answer.
    #[error(
        "prompt is too long: at least {tokens} tokens > {maximum} maximum; \
         shorten it, or use a larger context if the model has one"
    )]
    PromptTooLong {
        /// The prompt's length, or a lower bound where it was too long to be worth counting.
        tokens: usize,
        /// The longest prompt that fits.
        maximum: usize,
    },
    /// The request asks to [finish](crate::Request::finish), but no answer fits its budget.
    #[error(
        "the shortest valid answer found takes {needed} tokens, but there is room for {available}; \
         raise the token limit or the context size"
    )]
    BudgetTooSmall {
        /// The least budget with which the request would be accepted.
        needed: usize,
        /// `max_tokens`, or what the prompt leaves of the context if that is less.
        available: usize,
    },
    /// The queue is full. The same request may succeed later.
    #[error("overloaded: too many requests are waiting; try again shortly")]
    Overloaded,
    /// The request was cancelled, or its engine dropped, before the reply was complete.
    #[error("the request was cancelled")]
    Cancelled,
    /// The model or a guard failed during generation.
    #[error("generation failed: {0}")]
    Failed(String),
    /// The reply holds no complete value. Its [`stop`](Reply::stop) says why.
    #[error("the reply holds no complete value: it stopped with `{}`", .0.stop.reason)]
    Incomplete(Box<Reply>),
    /// The value is valid, but the parts in [`overruled`](crate::Stop::overruled) are the schema's
    /// doing and not the model's. The truth may be something that the schema does not allow.
    #[error("the model wanted a value that the schema does not allow at {:?}", .0.stop.overruled)]
    Overruled(Box<Reply>),
    /// The JSON follows the schema, but the Rust type does not accept it.
    #[error("the value does not fit the Rust type: {0}")]
    Deserialize(serde_json::Error),
}

impl Error {
    pub(crate) fn invalid(field: impl Into<String>, reason: impl Into<String>) -> Self {
        Self::InvalidRequest { field: field.into(), reason: reason.into() }
    }

    /// The HTTP status that the Messages API gives this error: 400 for a rejected request, 529
    /// for a full queue and 500 otherwise.
    pub fn status(&self) -> u16 {
        match self {
            Self::InvalidRequest { .. }
            | Self::Schema { .. }
            | Self::Hosted(_)
            | Self::ThreadUnsupported
            | Self::PromptTooLong { .. }
            | Self::BudgetTooSmall { .. } => 400,
            Self::Overloaded => 529,
            Self::Cancelled
            | Self::Failed(_)
            | Self::Incomplete(_)
            | Self::Overruled(_)
            | Self::Deserialize(_) => 500,
        }
    }

    /// The Messages API's error object.
    pub fn to_json(&self) -> Value {
        let kind = match self.status() {
            400 => "invalid_request_error",
            529 => "overloaded_error",
            _ => "api_error",
        };
        let mut error = json!({ "type": kind, "message": self.to_string() });
        if let Self::ThreadUnsupported = self {
            // On this code the SDK's tool runner sends the whole history instead of giving up.
            error["details"] = json!({ "error_code": "thread_unsupported_request" });
        }
        json!({ "type": "error", "error": error })
    }
}
