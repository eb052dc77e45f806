//! A model whose logits follow a script. They depend only on the tokens of the sequence, as a real
//! model's do, so a fault in the engine's use of the cache changes the output.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use molde_engine::backend::{
    Backend, ContextError, Description, Span, TokenId, TokenKind, Tokenize,
};
use molde_engine::{Engine, EngineOptions, LoadError, Reply, Request};

use crate::vocabularies;

/// For each way that the text can end, the next tokens and their probabilities. The first applies.
pub type Odds = &'static [(&'static str, &'static [(&'static str, f32)])];

/// For each text that a prompt may hold, whole answers and their probabilities. The first applies.
pub type Answers = &'static [(&'static str, &'static [(&'static str, f32)])];

/// The engine's question to a model that was taught its tools, and how [`Script::Says`] answers.
const CONSENT: &[u8] = b"Is one of the tools made for this query? Yes";

/// What the model tries to write.
pub enum Script {
    /// Has these odds, and next to no taste for any other token.
    Weighs(Odds),
    /// Would give these answers, after the line `assistant`. Off them, it has no taste for anything.
    Knows(Answers),
    /// Tries to write this text, markers included, and then to end the turn.
    Says(String),
    /// The same with exactly these tokens, after a prompt of this length.
    Spells(usize, Vec<TokenId>),
    /// Noise, with a taste for the tokens that close things, so that many turns end.
    Random,
    /// Noise, with a far stronger taste for markers, their fragments and the end of the turn.
    Adversarial,
    /// Noise among letters, for ever.
    Rambles,
}

/// The controls of a scripted model, and what it has done.
pub struct State {
    /// What it tries to write.
    pub script: Script,
    /// The tokens that all sequences together may hold. A shared prefix counts once.
    pub capacity: usize,
    /// For each pass, the number of tokens in each span.
    pub passes: Vec<Vec<usize>>,
    /// The sequence whose logits were last asked for.
    pub last_read: Vec<TokenId>,
    /// Whether every pass fails.
    pub fails: bool,
    /// What it says that a token costs.
    pub token_cost: Option<f32>,
}

/// A [`Rig`] that is yet to start.
pub struct Setup {
    /// The model. The fields below override its own.
    pub description: Description,
    /// The most tokens in one sequence.
    pub window: usize,
    /// Whether part of a sequence can be forked.
    pub can_rewind: bool,
    /// The sequences that the engine can lend to questions.
    pub scouts: usize,
    /// The engine's options.
    pub options: EngineOptions,
}

impl Setup {
    /// The template over a small vocabulary in which each of its markers is a token.
    pub fn fitted(template: &str) -> Self {
        Self::over(&vocabularies::fitted_to(template), template)
    }

    /// The template over this vocabulary.
    pub fn over(tokenizer: &(impl Tokenize + Clone + 'static), template: &str) -> Self {
        let options = EngineOptions::default().with_chat_template(template);
        let description = Description::new("scripted", tokenizer.clone(), 100_000);
        Self { window: description.window, description, can_rewind: true, scouts: 4, options }
    }

    /// Starts the engine, which must succeed.
    pub fn start(self) -> Rig {
        self.try_start().unwrap()
    }

    /// Starts the engine on a model that rambles.
    pub fn try_start(self) -> Result<Rig, LoadError> {
        let state = Arc::new(Mutex::new(State {
            script: Script::Rambles,
            capacity: usize::MAX,
            passes: Vec::new(),
            last_read: Vec::new(),
            fails: false,
            token_cost: None,
        }));
        let sequences = self.options.parallel + 2 + self.scouts;
        let mut description =
            self.description.with_sequences(sequences).with_rewind(self.can_rewind);
        description.window = self.window;
        let tokenizer = description.tokenizer.clone();
        let sequences = vec![Vec::new(); description.sequences];
        let model = Scripted { description, state: state.clone(), sequences, rows: Vec::new() };
        let engine = Engine::with_backend(model, self.options)?;
        Ok(Rig { engine, tokenizer, state })
    }
}

/// An engine on a scripted model, and the controls of that model.
pub struct Rig {
    /// The engine.
    pub engine: Engine,
    /// Its vocabulary.
    pub tokenizer: Arc<dyn Tokenize>,
    /// The controls, for when the engine has been given away.
    pub state: Arc<Mutex<State>>,
}

impl Rig {
    /// The model makes no pass while this is held.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The reply when the model tries to write `text`.
    pub fn reply(&self, request: &Request, text: &str) -> Reply {
        self.state().script = Script::Says(text.to_owned());
        self.engine.create(request).unwrap()
    }

    /// The reply when the model tries to write `tokens`. The engine must write none by itself.
    pub fn reply_with_tokens(&self, request: &Request, tokens: &[TokenId]) -> Reply {
        let prompt = self.engine.count_tokens(request).unwrap();
        self.state().script = Script::Spells(prompt, tokens.to_vec());
        self.engine.create(request).unwrap()
    }

    /// The prompt as the model gets it. Markers are shown as `⟦…⟧`.
    pub fn prompt(&self, request: &Request) -> String {
        let prompt_tokens = self.reply(request, "").usage.prompt_tokens();
        let read = self.state().last_read.clone();
        let shown = read[..prompt_tokens].iter().flat_map(|&id| {
            match &self.tokenizer.tokens()[id as usize] {
                token if token.kind == TokenKind::Text => token.bytes.clone(),
                marker => ["⟦".as_bytes(), &marker.bytes, "⟧".as_bytes()].concat(),
            }
        });
        String::from_utf8(shown.collect()).unwrap()
    }
}

struct Scripted {
    description: Description,
    state: Arc<Mutex<State>>,
    /// Each token with a number for its cell, which forks share.
    sequences: Vec<Vec<(TokenId, u64)>>,
    rows: Vec<Vec<f32>>,
}

impl Backend for Scripted {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn token_cost(&self) -> Option<f32> {
        self.state.lock().unwrap().token_cost
    }

    fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        let mut state = self.state.lock().unwrap();
        let added: usize = spans.iter().map(|span| span.tokens.len()).sum();
        assert!((1..=self.description.batch).contains(&added));
        if state.fails {
            return Err(ContextError::Failed("out of memory".into()));
        }
        let cells = || self.sequences.iter().flatten().collect::<HashSet<_>>().len();
        if state.capacity != usize::MAX && cells() + added > state.capacity {
            return Err(ContextError::Full);
        }
        state.passes.push(spans.iter().map(|span| span.tokens.len()).collect());
        self.rows.clear();
        for span in spans {
            let sequence = &mut self.sequences[span.sequence];
            sequence.extend(span.tokens.iter().map(|&token| (token, fastrand::u64(..))));
            assert!(sequence.len() <= self.description.window);
            for end in sequence.len() + 1 - span.logits..=sequence.len() {
                state.last_read = sequence[..end].iter().map(|(token, _)| *token).collect();
                self.rows.push(state.script.logits(&*self.description.tokenizer, &state.last_read));
            }
        }
        Ok(())
    }

    fn logits(&self, row: usize) -> Option<&[f32]> {
        self.rows.get(row).map(Vec::as_slice)
    }

    fn fork(&mut self, from: usize, to: usize, length: usize) -> Result<(), ContextError> {
        if !self.description.can_rewind && length != 0 && length != self.sequences[from].len() {
            return Err(ContextError::CannotRewind);
        }
        self.sequences[to] = self.sequences[from][..length].to_vec();
        Ok(())
    }
}

impl Script {
    fn logits(&self, tokenizer: &dyn Tokenize, sequence: &[TokenId]) -> Vec<f32> {
        let tokens = tokenizer.tokens();
        let mut hasher = DefaultHasher::new();
        sequence.hash(&mut hasher);
        let mut rng = fastrand::Rng::with_seed(hasher.finish());
        let last = |count: usize| -> Vec<u8> {
            let recent = &sequence[sequence.len().saturating_sub(count)..];
            recent.iter().flat_map(|&id| &tokens[id as usize].bytes).copied().collect()
        };
        let (mut unsaid, mut next) = (&[][..], &[][..]);
        if let Self::Weighs(odds) = self {
            let applies = |(end, _): &&(&str, _)| last(end.len()).ends_with(end.as_bytes());
            next = odds.iter().find(applies).map_or(next, |(_, next)| next);
        }
        let known = match self {
            Self::Knows(answers) => next_tokens(answers, tokenizer, &last(sequence.len())),
            _ => HashMap::new(),
        };
        if let Self::Says(text) = self {
            let said = |text: &[u8]| {
                let read = last(text.len());
                (0..=text.len()).rfind(|&n| read.ends_with(&text[..n])).unwrap()
            };
            let is_asked = CONSENT[..said(CONSENT)].contains(&b'?');
            let text = if is_asked { CONSENT } else { text.as_bytes() };
            unsaid = &text[said(text)..];
        }
        let logits = (0..).zip(tokens).map(|(id, token)| {
            let (bytes, kind, noise) = (&token.bytes, token.kind, rng.f32());
            let closes =
                bytes.len() < 6 && bytes.first().is_some_and(|byte| b"\"}]".contains(byte));
            let is_hostile = kind != TokenKind::Text || bytes.iter().any(|b| b"<>{[\\".contains(b));
            match self {
                Self::Weighs(_) => {
                    let listed = next.iter().find(|(text, _)| text.as_bytes() == &bytes[..]);
                    listed.map_or(-30.0 - noise, |(_, probability)| probability.ln())
                }
                Self::Knows(_) => known.get(&id).map_or(-30.0 - noise, |it| it.ln()),
                Self::Spells(prompt, script) => {
                    let next = sequence.len().checked_sub(*prompt).and_then(|at| script.get(at));
                    if next.map_or(kind == TokenKind::End, |&it| it == id) { 20.0 } else { noise }
                }
                Self::Says(_) if !bytes.is_empty() && unsaid.starts_with(bytes) => {
                    10.0 + bytes.len() as f32
                }
                Self::Says(_) if kind == TokenKind::End => 5.0,
                Self::Says(_) if closes => 4.0 - bytes.len() as f32 / 10.0,
                Self::Says(_) => noise,
                Self::Random if closes || kind != TokenKind::Text => noise * 1.05,
                Self::Random => noise,
                Self::Adversarial if is_hostile || closes => noise * 100.0 - 50.0,
                Self::Adversarial => noise,
                Self::Rambles if bytes.iter().all(u8::is_ascii_lowercase) => 1.0 + noise,
                Self::Rambles => -noise,
            }
        });
        logits.collect()
    }
}

/// For each token that some answer goes on with after `text`, the probability of those answers.
fn next_tokens(answers: Answers, tokenizer: &dyn Tokenize, text: &[u8]) -> HashMap<TokenId, f32> {
    let text = String::from_utf8_lossy(text);
    let (prompt, written) = text.rsplit_once("assistant\n").unwrap_or_default();
    let applying = answers.iter().find(|(cue, _)| prompt.contains(cue));
    let mut next = HashMap::new();
    for (answer, probability) in applying.map_or(&[][..], |(_, answers)| answers) {
        let Some(rest) = answer.strip_prefix(written) else { continue };
        let token = tokenizer.tokenize(rest).first().copied().or(tokenizer.eos());
        *next.entry(token.unwrap()).or_default() += probability;
    }
    next
}
