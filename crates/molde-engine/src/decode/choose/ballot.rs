//! A choice whose options have been weighed, and which is yet to be written.

use super::options::Weighed;
use crate::{Weight, json};

/// A reply lists so many options of a choice, and others only if they have this probability.
const ALWAYS_LISTED: usize = 16;
const LEAST_LISTED: f32 = 1e-3;

pub(super) struct Ballot {
    /// The output up to the choice. The real one may have got part of the way, or into the option.
    pub before: String,
    /// JSON texts.
    pub options: Vec<String>,
    pub weighed: Weighed,
    /// Its field, if examples have something to do with it.
    pub field: Option<String>,
}

impl Ballot {
    pub fn winner(&self) -> &str {
        &self.options[self.weighed.best]
    }

    /// The output through the winner. A closing quote that is forced is left to the tokenizer, which
    /// joins it to what follows.
    pub fn through_winner(&self) -> String {
        let open = unclosed(self.winner());
        let begins_another = self.options.iter().filter(|it| it.starts_with(open)).count() > 1;
        [&self.before[..], if begins_another { self.winner() } else { open }].concat()
    }

    pub fn shares(&self) -> impl Iterator<Item = (&str, f32)> {
        self.options.iter().map(String::as_str).zip(self.weighed.probabilities.iter().copied())
    }

    /// The winner, and then the runners-up.
    pub fn listed(&self) -> Vec<Weight> {
        let mut shares = Vec::from_iter(self.shares());
        let is_winner = |option: &str| option == self.winner();
        shares.sort_by(|a, b| is_winner(b.0).cmp(&is_winner(a.0)).then(b.1.total_cmp(&a.1)));
        let listed = shares.into_iter().enumerate().filter_map(|(rank, (option, probability))| {
            (rank < ALWAYS_LISTED || probability >= LEAST_LISTED).then_some(())?;
            Some(Weight { value: json::parse(option).ok()?, probability })
        });
        listed.collect()
    }
}

pub(super) fn unclosed(json: &str) -> &str {
    json.strip_suffix('"').unwrap_or(json)
}
