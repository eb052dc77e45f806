//! `molde models`: the catalogue, and which of its models are on this machine.

use molde::models::{Precision, catalogue};

use crate::failure::Result;
use crate::table;

pub fn run() -> Result {
    let store = molde::store();
    let mut rows = vec![
        ["NAME", "DOWNLOAD", "MEMORY", "PRESENT", "LICENCE", "SOURCE", "NOTE"].map(String::from),
    ];
    rows.extend(catalogue().iter().map(|entry| {
        let size = format!("{} MB", entry.megabytes);
        let as_bf16 = entry.bf16_memory_megabytes.filter(|_| store.precision == Precision::Bf16);
        let memory = format!("{} MB", as_bf16.unwrap_or(entry.memory_megabytes));
        let present = if store.find(&entry.name).is_some() { "yes" } else { "no" };
        [&entry.name, &size, &memory, present, &entry.license, &entry.source, &entry.summary]
            .map(String::from)
    }));
    Ok(table::print(&rows)?)
}
