//! Tokenizers for scripted models: real ones, and a small one made to fit any template.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use molde::backend::Tokenizer;
use molde::models::Store;
use regex::Regex;

/// The file of smollm2-135m, which is fetched if it is missing.
pub static SMOLLM2_PATH: LazyLock<PathBuf> =
    LazyLock::new(|| Store::from_env().fetch("smollm2-135m", |_| {}).unwrap());

/// It has no token for `<think>` or `<tool_call>`, so those span several tokens.
pub static SMOLLM2: LazyLock<Tokenizer> =
    LazyLock::new(|| Tokenizer::load(&*SMOLLM2_PATH).unwrap());

/// A path in the corpora, or `None`, with a notice, when `MOLDE_CORPORA` is unset.
pub fn in_corpora(path: &str) -> Option<PathBuf> {
    let root = std::env::var_os("MOLDE_CORPORA");
    if root.is_none() {
        // Written directly, since the test harness hides what a passing test prints.
        let notice = format!("skipped: MOLDE_CORPORA is unset, so there is no {path}\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    Some(PathBuf::from(root?).join(path))
}

/// Tokens that straddle sections, or stop inside a marker. `▁` is SentencePiece's space.
const AWKWARD: [&str; 18] = [
    "{\"", "\":", "\",", "\"}", "\"}}", "}}", "}}\n", "}\n</", "}]", "};▁{", ">\n", ">\n\n{", ".<",
    "<tool", "_call>", "</th", "ink>", "6]",
];

/// The 256 bytes, a few awkward tokens, and one token for each marker that the template names.
pub fn fitted_to(template: &str) -> Tokenizer {
    let marker = r"<[|｜][^<>\s]+>|<\w+\|>|</?(think|tool_call)>|<\w+_of_turn>|\[/?[A-Z_]{4,}\]";
    let markers = Regex::new(marker).unwrap();
    let markers: BTreeSet<_> = markers.find_iter(template).map(|found| found.as_str()).collect();

    // The kinds are GGUF's: 1 normal, 2 unknown, 3 control, 4 user-defined and 6 byte.
    let mut tokens = vec![("<unk>".to_owned(), 2_u32), ("<s>".into(), 3), ("</s>".into(), 3)];
    tokens.extend((0..=u8::MAX).map(|byte| (format!("<0x{byte:02X}>"), 6)));
    tokens.extend(AWKWARD.into_iter().chain(["▁"]).map(|text| (text.to_owned(), 1)));
    tokens.extend(markers.into_iter().map(|text| (text.to_owned(), 4)));

    let string = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let typed = |kind: u32, value: Vec<u8>| [kind.to_le_bytes().to_vec(), value].concat();
    let array = |kind: u32, items: Vec<Vec<u8>>| {
        typed(
            9,
            typed(kind, [(items.len() as u64).to_le_bytes().to_vec(), items.concat()].concat()),
        )
    };
    let metadata = [
        ("general.architecture", typed(8, string("llama"))),
        ("tokenizer.ggml.model", typed(8, string("llama"))),
        ("tokenizer.ggml.add_space_prefix", typed(7, vec![0])),
        ("tokenizer.ggml.tokens", array(8, tokens.iter().map(|(text, _)| string(text)).collect())),
        (
            "tokenizer.ggml.token_type",
            array(5, tokens.iter().map(|(_, kind)| kind.to_le_bytes().to_vec()).collect()),
        ),
    ];
    let (version, tensors, entries) = (3_u32, 0_u64, metadata.len() as u64);
    let mut gguf =
        [&b"GGUF"[..], &version.to_le_bytes(), &tensors.to_le_bytes(), &entries.to_le_bytes()]
            .concat();
    gguf.extend(metadata.into_iter().flat_map(|(key, value)| [string(key), value].concat()));

    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&gguf).unwrap();
    Tokenizer::load(file.path()).unwrap()
}
