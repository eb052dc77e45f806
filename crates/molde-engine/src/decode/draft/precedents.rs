//! What the model has been writing, and how often each kind of guess was right.
//!
//! The time of a reply shows how well it was guessed, and so what others have written. Requests
//! therefore learn from each other only where they may share any prefix of a prompt.

use std::hash::{BuildHasher, Hash, RandomState};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use lru::LruCache;
use molde_grammar::TokenId;

use super::guess::{Guess, Guesses, Kind, TAIL_TOKENS, Tail, last};
use crate::Sharing;

/// They take about 5 MB.
const MOST_TALLIES: NonZeroUsize = NonZeroUsize::new(1 << 16).unwrap();

/// The numbers of last tokens after which the next is counted.
const CONTEXTS: [usize; 3] = [TAIL_TOKENS, 4, 2];

/// A prior counts as so many tries.
const WEIGHT_OF_PRIOR: f32 = 3.0;

/// Counts are halved here, so that a change of task is soon followed.
const MOST_TRIES: u16 = 64;

/// The requests that learn from each other.
#[derive(Clone, Copy, Hash)]
pub(super) struct Scope(u64);

pub(crate) struct Precedents {
    hasher: RandomState,
    lone_requests: AtomicU64,
    tallies: Mutex<LruCache<u64, Tally>>,
}

/// How often the two commonest outcomes came about. One is a token, or whether a guess was right.
#[derive(Clone, Copy, Default)]
struct Tally {
    tries: u16,
    /// The commoner first.
    outcomes: [(u32, u16); 2],
}

impl Default for Precedents {
    fn default() -> Self {
        let tallies = LruCache::sparse(MOST_TALLIES).into();
        Self { hasher: RandomState::new(), lone_requests: AtomicU64::new(0), tallies }
    }
}

impl Precedents {
    pub(super) fn scope(&self, sharing: &Sharing) -> Scope {
        Scope(match sharing {
            Sharing::AnyPrefix => self.key(()),
            Sharing::Salted(salt) => self.key(salt),
            Sharing::WholeMessages => self.lone_requests.fetch_add(1, Ordering::Relaxed),
        })
    }

    /// The token that has most surely followed the same tokens before.
    pub(super) fn guess(
        &self,
        scope: Scope,
        tail: &Tail,
        is_allowed: impl Fn(TokenId) -> bool,
    ) -> Option<Guess> {
        let guess = |tokens: usize| {
            let tally = *self.tallies().peek(&self.key((scope, last(&tail.tokens, tokens))))?;
            let (token, count) = tally.outcomes[0];
            // The shorter the context, the more likely that it recurs by chance.
            let doubt = TAIL_TOKENS as f32 / tokens as f32 / 2.0;
            let prior = f32::from(count) / (f32::from(tally.tries) + doubt);
            Some(Guess {
                token,
                kind: Kind::Precedent { tokens, quarters: (4.0 * prior) as u8 },
                prior,
            })
        };
        let allowed = CONTEXTS.into_iter().filter_map(guess).filter(|it| is_allowed(it.token));
        allowed.max_by(|a, b| a.prior.total_cmp(&b.prior))
    }

    /// The token of the best guess, and its chance.
    pub(super) fn likeliest(&self, scope: Scope, guesses: &Guesses) -> Option<(TokenId, f32)> {
        let tallies = self.tallies();
        let chance = |guess: &Guess| {
            self.situations(scope, guesses, guess).iter().fold(guess.prior, |prior, key| {
                let tally = tallies.peek(key).copied().unwrap_or_default();
                let right = f32::from(tally.count(true.into()));
                (right + WEIGHT_OF_PRIOR * prior) / (f32::from(tally.tries) + WEIGHT_OF_PRIOR)
            })
        };
        guesses.all.iter().map(|it| (it.token, chance(it))).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Notes what was written after this tail.
    pub(super) fn remember(&self, scope: Scope, tail: &Tail, written: TokenId) {
        for tokens in CONTEXTS {
            self.count(self.key((scope, last(&tail.tokens, tokens))), written);
        }
    }

    /// Notes which of the guesses were right.
    pub(super) fn judge(&self, scope: Scope, guesses: &Guesses, written: TokenId) {
        for guess in &guesses.all {
            for key in self.situations(scope, guesses, guess) {
                self.count(key, (guess.token == written).into());
            }
        }
    }

    fn count(&self, key: u64, outcome: u32) {
        self.tallies().get_or_insert_mut(key, Tally::default).add(outcome);
    }

    /// Keys for the times that were like this one, from loosely to closely. Each gives the prior of
    /// the next.
    fn situations(&self, scope: Scope, guesses: &Guesses, guess: &Guess) -> [u64; 3] {
        let company =
            Vec::from_iter(guesses.all.iter().map(|it| (it.kind, it.token == guess.token)));
        let words = guesses.tail.value().iter().filter(|&&byte| byte == b' ').count();
        let agreeing = company.iter().filter(|(_, agrees)| *agrees).count();
        let loose = self.key((scope, guess.kind, agreeing, company.len()));
        let close = self.key((loose, company));
        [loose, close, self.key((close, guesses.tail.field(), words.min(2)))]
    }

    fn key(&self, of: impl Hash) -> u64 {
        self.hasher.hash_one(of)
    }

    fn tallies(&self) -> MutexGuard<'_, LruCache<u64, Tally>> {
        self.tallies.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tally {
    fn count(self, outcome: u32) -> u16 {
        self.outcomes.into_iter().find(|it| it.0 == outcome).map_or(0, |(_, count)| count)
    }

    /// A new outcome takes the second place. Of two that are as common, the later goes first.
    fn add(&mut self, outcome: u32) {
        if self.tries == MOST_TRIES {
            self.tries /= 2;
            self.outcomes.iter_mut().for_each(|(_, count)| *count /= 2);
        }
        self.tries += 1;
        let place = usize::from(self.outcomes[0].0 != outcome);
        self.outcomes[place] = (outcome, self.count(outcome) + 1);
        if self.outcomes[1].1 >= self.outcomes[0].1 && place == 1 {
            self.outcomes.swap(0, 1);
        }
    }
}
