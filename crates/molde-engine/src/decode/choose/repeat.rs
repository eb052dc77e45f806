//! Whether a model that was taught its tools calls again, once it has results.
//!
//! A tool is *spent* if the model might well give it the same input as before. It is not called in
//! this turn, and a model that wanted mostly spent tools answers instead. So every loop ends, and a
//! model that has a new call in mind still makes it.

use std::sync::Arc;

use molde_grammar::TokenId;

use super::verdict::Verdict;
use crate::chat::PastCall;
use crate::decode::Setting;
use crate::decode::inquiry::{Model, Question};

/// The chance of the same input from which a tool is spent.
const LIKELY_REPEAT: f32 = 0.1;

pub(super) struct Sequel {
    pub setting: Arc<Setting>,
    pub prompt: Vec<TokenId>,
    /// A call, up to the colon before its name.
    pub name_stem: Vec<TokenId>,
    pub past: Vec<PastCall>,
    /// Where the model may answer: the prompt that does not ask it to, and what opens a call.
    pub offer: Option<(Vec<TokenId>, Vec<TokenId>)>,
}

impl Sequel {
    pub async fn decide(self, model: Model) -> Verdict {
        if let Some((unasked, opening)) = &self.offer {
            let first = Question::new(unasked, &[], &opening[..opening.len().min(1)]);
            if model.ask(vec![first.on_trunk(true)]).await[0]
                .first()
                .is_none_or(|it| it.exp() < 0.5)
            {
                return Verdict::Decline;
            }
        }
        let spell = |text: &str| self.setting.spell(text.as_bytes());
        let names = Vec::from_iter(self.past.iter().map(|it| spell(&format!(" \"{}", it.name))));
        let context = [self.prompt, self.name_stem].concat();
        let questions = self.past.iter().zip(&names).map(|(call, name)| {
            Question::new(&context, &[&name[..], &spell(&call.rest)].concat(), &[])
        });
        let answers = model.ask(questions.collect()).await;

        let (mut spent, mut share) = (Vec::new(), 0.0);
        for ((call, name), answers) in self.past.into_iter().zip(names).zip(answers) {
            // The first token is the quote, which is forced.
            let [of_name, of_input] =
                [&answers[1.min(name.len())..name.len()], &answers[name.len()..]]
                    .map(|tokens| tokens.iter().sum::<f32>().exp());
            if of_input >= LIKELY_REPEAT && !spent.contains(&call.name) {
                spent.push(call.name);
                share += of_name;
            }
        }
        match self.offer {
            Some(_) if share >= 0.5 => Verdict::Decline,
            offer => Verdict::Call { spent, opening: offer.unwrap_or_default().1 },
        }
    }
}
