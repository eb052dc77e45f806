//! What is the same for every record of a schema: the priors, and the tokens of long lists.
//!
//! An entry is made from what its key stands for alone, so a record's answer does not depend on
//! which records came before it.

use std::hash::{BuildHasher, Hash, RandomState};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lru::LruCache;
use molde_backend::Tokenize;
use molde_grammar::{TokenId, Vocabulary};

use crate::learn::probes;

const MOST_PRIORS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();
const MOST_LISTS: NonZeroUsize = NonZeroUsize::new(16).unwrap();

/// Fewer options are tokenized in a small part of a pass.
const LONG_LIST: usize = 32;

/// A hash under a secret that no client knows, so none can make two keys collide.
pub(super) type Key = u64;

pub(super) type Spellings = Arc<[Vec<TokenId>]>;

pub(crate) struct Memory {
    hasher: RandomState,
    priors: Mutex<LruCache<Key, Vec<f32>>>,
    lists: Mutex<LruCache<Key, Spellings>>,
    endings: OnceLock<Arc<[TokenId]>>,
    probes: OnceLock<Arc<[TokenId]>>,
}

impl Default for Memory {
    fn default() -> Self {
        let (priors, lists) = (LruCache::new(MOST_PRIORS).into(), LruCache::new(MOST_LISTS).into());
        Self {
            hasher: RandomState::new(),
            priors,
            lists,
            endings: OnceLock::new(),
            probes: OnceLock::new(),
        }
    }
}

impl Memory {
    pub(super) fn key(&self, of: impl Hash) -> Key {
        self.hasher.hash_one(of)
    }

    pub(super) fn prior(&self, key: Key) -> Option<Vec<f32>> {
        lock(&self.priors).get(&key).cloned()
    }

    pub(super) fn keep_prior(&self, key: Key, answers: &[f32]) {
        lock(&self.priors).put(key, answers.to_vec());
    }

    /// The tokens that end a string at once: `"`, `",`, `"}` and their like. They differ only in what
    /// follows the option.
    pub(super) fn endings(&self, tokenizer: &dyn Tokenize) -> Arc<[TokenId]> {
        let ends = |text: &[u8]| match text {
            [b'"', tail @ ..] => tail.first().is_none_or(|byte| b",]} \n".contains(byte)),
            _ => false,
        };
        let tokens = (0..).zip(tokenizer.tokens()).filter(|(_, token)| ends(&token.bytes));
        self.endings.get_or_init(|| tokens.map(|(id, _)| id).collect()).clone()
    }

    pub(super) fn probes(&self, vocabulary: &Vocabulary) -> Arc<[TokenId]> {
        self.probes.get_or_init(|| probes(vocabulary).into()).clone()
    }

    pub(super) fn spellings(
        &self,
        texts: &[String],
        spell: impl Fn(&String) -> Vec<TokenId>,
    ) -> Spellings {
        let spell_all = || texts.iter().map(&spell).collect();
        if texts.len() < LONG_LIST {
            return spell_all();
        }
        lock(&self.lists).get_or_insert(self.key(texts), spell_all).clone()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The tokens of a prompt that has no input in it, and what its priors are kept under.
#[derive(Clone)]
pub(super) struct Blank {
    pub tokens: Vec<TokenId>,
    /// Requests with different salts share no prior, since its speed would show what another sent.
    pub key: Key,
}
