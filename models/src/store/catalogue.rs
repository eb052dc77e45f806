//! The models that have short names, built in from `catalogue.json`.

use std::sync::LazyLock;

use serde::Deserialize;

/// The model to use when none is named.
pub const DEFAULT_MODEL: &str = "qwen3-4b";

/// A model with a short name.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// The short name.
    pub name: String,
    /// What it stands for: `owner/name[:quant]`.
    pub source: String,
    /// The commit that it is pinned to. Without one it follows `main`.
    pub revision: Option<String>,
    /// Roughly how large the download is.
    pub megabytes: u64,
    /// Roughly how much memory it takes to run on a CPU, with the default context.
    pub memory_megabytes: u64,
    /// The same as BF16, if it is imported.
    pub bf16_memory_megabytes: Option<u64>,
    /// The licence of the weights.
    pub license: String,
    /// What the model is good for.
    pub summary: String,
}

/// The models that have short names.
pub fn catalogue() -> &'static [Entry] {
    static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../catalogue.json")).expect("a test reads this file")
    });
    &ENTRIES
}
