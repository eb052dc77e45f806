//! Questions to the model about text that has not been written.
//!
//! A search is an `async fn` that [asks](Model::ask) and awaits the answers, so it reads as one
//! piece. There is no runtime. The decode loop puts the questions of an [`Inquiry`] into its passes,
//! beside other requests' tokens, and polls it when all are answered.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

use molde_grammar::TokenId;

use super::odds::{Odds, log_sum};

/// How likely some tokens are, along one line of tokens.
pub(super) struct Question {
    /// From the start of the prompt, up to where the last target would stand.
    pub tokens: Vec<TokenId>,
    /// Each is a position and a token that might stand there. The positions ascend.
    targets: Vec<(usize, TokenId)>,
    /// The logarithms of the first targets' probabilities.
    answers: Vec<f32>,
    /// The output will follow these tokens, or most of them, so its own slot may read them.
    pub is_trunk: bool,
    /// Tokens that count as one: a target among them has the probability of them all. Sorted.
    alike: Arc<[TokenId]>,
}

impl Question {
    /// After `context`, how likely is each token of `path`, and after those each of `ends`?
    /// The context is not empty.
    pub fn new(context: &[TokenId], path: &[TokenId], ends: &[TokenId]) -> Self {
        let mut tokens = [context, path].concat();
        let along = (context.len()..).zip(path.iter().copied());
        let targets = Vec::from_iter(along.chain(ends.iter().map(|&end| (tokens.len(), end))));
        tokens.truncate(targets.last().map_or(0, |(position, _)| *position));
        Self { tokens, targets, answers: Vec::new(), is_trunk: false, alike: Arc::default() }
    }

    pub fn with_alike(self, alike: Arc<[TokenId]>) -> Self {
        Self { alike, ..self }
    }

    pub fn on_trunk(self, is_trunk: bool) -> Self {
        Self { is_trunk, ..self }
    }

    /// How many of the last tokens need logits. Zero once it is answered.
    pub fn rows(&self) -> usize {
        let next = self.targets.get(self.answers.len());
        next.map_or(0, |(position, _)| self.tokens.len() + 1 - position)
    }

    /// Takes the logits after the first of the tokens that need them.
    pub fn hear(&mut self, logits: &[f32]) {
        let (open, odds) = (&self.targets[self.answers.len()..], Odds::new(logits));
        let here = open.iter().take_while(|(position, _)| *position == open[0].0);
        let answer = |&(_, token): &(_, TokenId)| match self.alike.binary_search(&token) {
            Ok(_) => log_sum(self.alike.iter().map(|&it| odds.log_probability(it))),
            Err(_) => odds.log_probability(token),
        };
        self.answers.extend(here.map(answer));
    }
}

/// A search's line to the decode loop.
#[derive(Clone, Default)]
pub(super) struct Model(Arc<Mutex<Vec<Question>>>);

impl Model {
    /// For each question, the logarithms of its targets' probabilities.
    pub async fn ask(&self, questions: Vec<Question>) -> Vec<Vec<f32>> {
        self.exchange(questions);
        let mut has_waited = false;
        poll_fn(|_| {
            if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        self.exchange(Vec::new()).into_iter().map(|question| question.answers).collect()
    }

    fn exchange(&self, questions: Vec<Question>) -> Vec<Question> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), questions)
    }
}

/// A search that is under way, and what it is waiting to hear.
pub(super) struct Inquiry<T> {
    search: Pin<Box<dyn Future<Output = T> + Send>>,
    model: Model,
    pub questions: Vec<Question>,
}

impl<T> Inquiry<T> {
    pub fn new<F: Future<Output = T> + Send + 'static>(search: impl FnOnce(Model) -> F) -> Self {
        let model = Model::default();
        Self { search: Box::pin(search(model.clone())), model, questions: Vec::new() }
    }

    /// Runs the search until it has an open question, or its result. It is over after that.
    pub fn proceed(&mut self) -> Option<T> {
        while self.questions.iter().all(|question| question.rows() == 0) {
            self.model.exchange(std::mem::take(&mut self.questions));
            match self.search.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(result) => return Some(result),
                Poll::Pending => self.questions = self.model.exchange(Vec::new()),
            }
        }
        None
    }
}
