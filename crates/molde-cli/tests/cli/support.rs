//! Runs the binary in a scratch folder.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub fn example(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name))
        .unwrap()
}

/// Fetches the model with the binary itself, so that no other run has a download to announce.
pub fn model_path() -> PathBuf {
    let mut command = Command::new(env!("CARGO_BIN_EXE_molde"));
    let output = command.args(["pull", "smollm2-135m"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    PathBuf::from(String::from_utf8(output.stdout).unwrap().trim_end())
}

pub struct Scratch {
    folder: TempDir,
    environment: Vec<(&'static str, PathBuf)>,
}

impl Scratch {
    /// A folder whose runs have an empty model cache and no network.
    pub fn new() -> Scratch {
        let folder = TempDir::new().unwrap();
        let empty = folder.path().join("cache");
        let environment = vec![("HF_HUB_CACHE", empty.clone()), ("HF_ASSETS_CACHE", empty)];
        Scratch { folder, environment }
    }

    /// A folder whose runs use smollm2-135m, by its name, and still have no network.
    pub fn with_model() -> Scratch {
        model_path();
        Scratch { environment: vec![("MOLDE_MODEL", "smollm2-135m".into())], ..Scratch::new() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Scratch {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_molde"));
        command.args(arguments.split(' ')).current_dir(&self.folder).env_remove("MOLDE_MODEL");
        // Tests run side by side, and llama.cpp's threads spin while they wait for each other.
        command.env("MOLDE_THREADS", "1").env("HF_HUB_OFFLINE", "1").envs(self.environment.clone());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `arguments` are split at spaces.
    pub fn run(&self, arguments: &str) -> Outcome {
        self.pipe("", arguments)
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, arguments: &str) -> Outcome {
        let mut child = self.command(arguments).spawn().unwrap();
        // A run that fails early never reads its input.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        let output = child.wait_with_output().unwrap();
        Outcome {
            arguments: arguments.to_owned(),
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

#[derive(Debug)]
pub struct Outcome {
    arguments: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// What a run printed that had nothing to complain of.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.status == Some(0) && self.stderr.is_empty(), "{self:#?}");
        self.stdout
    }

    /// Asserts that there is no result, and one message that holds each of `parts`.
    #[track_caller]
    pub fn fails(&self, status: i32, parts: &[&str]) {
        let Outcome { arguments, stdout, stderr, .. } = self;
        assert!(self.status == Some(status) && stdout.is_empty(), "{self:#?}");
        // All that may follow the message is the excerpt that shows its place.
        let mut lines = stderr.lines();
        assert!(lines.next().is_some_and(|line| line.starts_with("error: ")), "{self:#?}");
        assert!(lines.all(|line| line.contains("--> ") || line.contains(" | ")), "{self:#?}");
        for part in parts {
            assert!(stderr.contains(part), "molde {arguments}: no {part:?} in:\n{stderr}");
        }
    }
}

#[track_caller]
pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error}: {json}"))
}

#[track_caller]
pub fn assert_valid(schema: &Value, value: &Value) {
    let validator = jsonschema::options().should_validate_formats(true).build(schema).unwrap();
    assert_eq!(validator.validate(value).map_err(|error| error.to_string()), Ok(()), "{value}");
}

/// The same text as Windows tools save it.
pub fn windows_encodings(text: &str) -> [Vec<u8>; 3] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
    [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), text.clone().into_bytes()]
}
