//! How many tokens a reply may have.

use molde_grammar::TokenId;

use crate::chat::Turn;
use crate::{Request, StopReason, Thinking};

pub(super) struct TokenBudget {
    pub tokens: usize,
    /// The reason to give on reaching them.
    pub reason: StopReason,
    /// So many of them may go to thinking.
    pub thinking_tokens: usize,
    /// What to force after that.
    pub end_of_thinking: Vec<TokenId>,
}

impl TokenBudget {
    /// `in_context` is how many tokens the window has left after the prompt.
    pub fn new(request: &Request, in_context: usize, turn: &Turn) -> Self {
        let (tokens, reason) = match request.max_tokens.map(|tokens| tokens as usize) {
            Some(max_tokens) if max_tokens <= in_context => (max_tokens, StopReason::MaxTokens),
            _ => (in_context, StopReason::ModelContextWindowExceeded),
        };
        // The request's own budget where the answer still gets the rest of `max_tokens`; else half.
        let thinking_tokens = match request.thinking {
            Thinking::Enabled { budget_tokens } if reason == StopReason::MaxTokens => {
                budget_tokens as usize
            }
            Thinking::Enabled { budget_tokens } => (tokens / 2).min(budget_tokens as usize),
            Thinking::Adaptive | Thinking::Disabled => tokens / 2,
        };
        Self { tokens, reason, thinking_tokens, end_of_thinking: turn.end_of_thinking.clone() }
    }
}
