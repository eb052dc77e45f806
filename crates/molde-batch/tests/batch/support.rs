//! A model that writes a given function of its prompt, and a folder to run jobs in.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use molde_batch::{Error, Fingerprint, Input, Job, Output, Summary};
use molde_engine::backend::{
    Backend, ContextError, Description, Span, TokenId, TokenKind, Tokenize,
};
use molde_engine::{Engine, EngineOptions, Format, Request};
use molde_testkit::vocabularies;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const WINDOW: usize = 4000;

const CHAT: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n\
    {% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

static TOKENIZER: LazyLock<vocabularies::Fitted> = LazyLock::new(|| vocabularies::fitted_to(CHAT));

/// Answers with its prompt as a JSON string, so that the results show what was read.
pub static QUOTING: LazyLock<Engine> = LazyLock::new(|| engine(|prompt| Some(quote(prompt))));

/// Answers with its prompt, which is JSON.
pub static ECHOING: LazyLock<Engine> = LazyLock::new(|| engine(|prompt| Some(prompt.to_owned())));

pub fn quote(prompt: &str) -> String {
    json!(prompt).to_string()
}

/// Where `answer` gives nothing, the model fails.
pub fn engine(answer: impl Fn(&str) -> Option<String> + Send + 'static) -> Engine {
    engine_with(EngineOptions::default(), answer)
}

pub fn engine_with(
    options: EngineOptions,
    answer: impl Fn(&str) -> Option<String> + Send + 'static,
) -> Engine {
    let model = Scripted { answer, sequences: vec![Vec::new(); 6], rows: Vec::new() };
    Engine::with_backend(model, options.with_chat_template(CHAT)).unwrap()
}

struct Scripted<F> {
    answer: F,
    sequences: Vec<Vec<TokenId>>,
    rows: Vec<Vec<f32>>,
}

impl<F: Fn(&str) -> Option<String> + Send> Scripted<F> {
    fn next_logits(&self, sequence: &[TokenId]) -> Option<Vec<f32>> {
        let tokens = TOKENIZER.tokens();
        let spelled = sequence.iter().map(|&id| &tokens[id as usize].bytes[..]);
        let read = spelled.collect::<Vec<_>>().concat();
        let text = String::from_utf8_lossy(&read);
        let (before, _) = text.rsplit_once("<|im_end|>\n<|im_start|>assistant\n")?;
        let written = read.len() - before.len() - "<|im_end|>\n<|im_start|>assistant\n".len();
        let answer = (self.answer)(before.rsplit_once("<|im_start|>user\n")?.1)?;
        let next = answer.as_bytes().get(written..=written);
        let logits = tokens.iter().map(|token| match token.kind {
            TokenKind::Text if Some(&token.bytes[..]) == next => 20.0,
            TokenKind::End if next.is_none() => 20.0,
            _ => 0.0,
        });
        Some(logits.collect())
    }
}

impl<F: Fn(&str) -> Option<String> + Send> Backend for Scripted<F> {
    fn describe(&self) -> Description {
        Description::new("scripted", TOKENIZER.clone(), WINDOW)
            .with_sequences(self.sequences.len())
            .with_rewind(true)
    }

    fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        self.rows.clear();
        for span in spans {
            self.sequences[span.sequence].extend(span.tokens);
            let sequence = &self.sequences[span.sequence];
            for end in sequence.len() + 1 - span.logits..=sequence.len() {
                let row = self.next_logits(&sequence[..end]);
                self.rows.push(row.ok_or(ContextError::Failed("out of memory".into()))?);
            }
        }
        Ok(())
    }

    fn logits(&self, row: usize) -> Option<&[f32]> {
        self.rows.get(row).map(Vec::as_slice)
    }

    fn fork(&mut self, from: usize, to: usize, length: usize) -> Result<(), ContextError> {
        self.sequences[to] = self.sequences[from][..length].to_vec();
        Ok(())
    }
}

/// A job's arguments, which a test may change between runs.
pub struct Setup {
    pub folder: PathBuf,
    pub input: Input,
    pub output: &'static str,
    pub request: Request,
    pub fingerprint: Fingerprint,
    _scratch: Option<TempDir>,
}

impl Setup {
    /// A fresh folder with this input in it.
    pub fn new(name: &str, content: impl AsRef<[u8]>) -> Self {
        let scratch = TempDir::new().unwrap();
        let folder = scratch.path().to_owned();
        let setup = Self { _scratch: Some(scratch), ..Self::within(folder, name) };
        setup.write(name, content);
        setup
    }

    pub fn within(folder: PathBuf, name: &str) -> Self {
        Self {
            input: Input::new(folder.join(name), "{text}".parse().unwrap()),
            output: "out.jsonl",
            request: Request::default().with_format(Format::new(json!({}))).with_hide_schema(true),
            fingerprint: Fingerprint::default().with("model", &json!("scripted")),
            folder,
            _scratch: None,
        }
    }

    pub fn prompt(mut self, template: &str) -> Self {
        self.input.template = template.parse().unwrap();
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    pub fn open(&self) -> Result<Job, Error> {
        let output = Output::new(self.folder.join(self.output))?;
        Job::open(self.input.read(&output)?, self.request.clone(), output, self.fingerprint.clone())
    }

    pub fn run(&self, engine: &Engine) -> Result<Summary, Error> {
        self.open()?.run(engine, |_| {})
    }

    /// The results, less what only a later run needs.
    pub fn lines(&self) -> Vec<Value> {
        let unsealed = |text: &str| {
            let mut line: Value = text.parse().unwrap();
            line.as_object_mut().unwrap().retain(|key, _| key != "digest" && key != "room");
            line
        };
        self.read(self.output).lines().map(unsealed).collect()
    }

    /// The cells of the output, which has this separator.
    pub fn sheet(&self, separator: u8) -> Vec<Vec<String>> {
        let text = self.read(self.output);
        let text = text.strip_prefix('\u{feff}').unwrap().as_bytes();
        let reader =
            csv::ReaderBuilder::new().delimiter(separator).has_headers(false).from_reader(text);
        reader.into_records().map(|row| row.unwrap().iter().map(str::to_owned).collect()).collect()
    }

    /// Asserts that the job stops with a message that holds each of `parts`.
    #[track_caller]
    pub fn is_refused(&self, why: &str, parts: &[&str]) {
        let message = self.run(&QUOTING).expect_err(why).to_string();
        assert!(parts.iter().all(|part| message.contains(part)), "{why}: {message}");
    }
}
