//! The checks behind the fuzz targets. Each takes any bytes, and panics only on a fault in molde.
//!
//! Every input is meant to be JSON, so that one [`mutate`] can change it a value at a time.

pub mod fit;
pub mod importer;
mod judge;
pub mod matcher;
pub mod mutate;
pub mod pattern;
pub mod request;
pub mod schema;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Makes the crate a fuzz target for `check`.
#[macro_export]
macro_rules! target {
    ($check:path) => {
        use libfuzzer_sys::{fuzz_crossover, fuzz_mutator, fuzz_target, fuzzer_mutate};

        fuzz_target!(|input: &[u8]| {
            $check(input);
        });
        fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            $crate::mutate::mutate(data, size, most, seed, fuzzer_mutate)
        });
        fuzz_crossover!(|input: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
            $crate::mutate::graft(input, donor, out, seed)
        });
    };
}

/// A check's own choices follow from its input, so that a finding can be replayed.
fn random_from(input: &[u8]) -> fastrand::Rng {
    fastrand::Rng::with_seed(BuildHasherDefault::<DefaultHasher>::default().hash_one(input))
}

fn parse(input: &[u8]) -> Option<serde_json::Value> {
    molde::json::parse(str::from_utf8(input).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    /// A check gives `None` where it turned the input away before its last assertion.
    #[test]
    fn every_seed_goes_through_its_whole_check() {
        type Check = fn(&[u8]) -> Option<()>;
        let checks: [(&str, Check); 6] = [
            ("fit", fit::check),
            ("importer", importer::check),
            ("matcher", matcher::check),
            ("pattern", pattern::check),
            ("request", request::check),
            ("schema", schema::check),
        ];
        for (target, check) in checks {
            let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(target);
            for seed in fs::read_dir(seeds).unwrap().map(|entry| entry.unwrap().path()) {
                assert_eq!(check(&fs::read(&seed).unwrap()), Some(()), "{}", seed.display());
            }
        }
    }
}
