//! The SHA-256 of a file, and a way not to read a model's gigabytes again for each run of a job.

use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

const HEX_DIGITS: usize = 64;

pub(crate) fn digest_of_file(path: &Path) -> io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hash = Sha256::new();
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hex(hash))
}

/// The same digest, which is kept in `cache` under the file's place, size and dates.
pub(crate) fn cached_digest_of_file(path: &Path, cache: &Path) -> io::Result<String> {
    let entry = cache.join(stamp(path)?);
    // A write that was cut short leaves fewer digits.
    if let Some(digest) = fs::read_to_string(&entry).ok().filter(|it| it.len() == HEX_DIGITS) {
        return Ok(digest);
    }
    let digest = digest_of_file(path)?;
    // This only saves time, so it may fail. If the file changed meanwhile, its old stamp never recurs.
    let _ = fs::create_dir_all(cache).and_then(|()| fs::write(entry, &digest));
    Ok(digest)
}

fn stamp(path: &Path) -> io::Result<String> {
    let (place, metadata) = (path.canonicalize()?, fs::metadata(path)?);
    let facts = (place, metadata.len(), metadata.modified()?, last_change(&metadata));
    Ok(hex(Sha256::new_with_prefix(format!("{facts:?}"))))
}

/// A copy may be given any date of modification, but no program can set this one.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> impl std::fmt::Debug {
    use std::os::unix::fs::MetadataExt;
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> impl std::fmt::Debug {
    metadata.created().ok()
}

pub(crate) fn hex(hash: Sha256) -> String {
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    #[test]
    fn a_whole_entry_is_believed_and_a_cut_one_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let (path, cache) = (folder.path().join("model"), folder.path().join("cache"));
        fs::write(&path, "abc").unwrap();
        assert_eq!(cached_digest_of_file(&path, &cache).unwrap(), OF_ABC);

        let (entry, planted) = (cache.join(stamp(&path).unwrap()), "0".repeat(HEX_DIGITS));
        assert_eq!(fs::read_to_string(&entry).unwrap(), OF_ABC);
        fs::write(&entry, &planted).unwrap();
        assert_eq!(cached_digest_of_file(&path, &cache).unwrap(), planted);
        fs::write(&entry, &planted[1..]).unwrap();
        assert_eq!(cached_digest_of_file(&path, &cache).unwrap(), OF_ABC);
    }

    #[test]
    #[cfg(unix)]
    fn another_file_of_the_same_size_and_date_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let [path, other, cache] = ["model", "other", "cache"].map(|it| folder.path().join(it));
        for (path, content) in [(&path, "xyz"), (&other, "abc")] {
            fs::write(path, content).unwrap();
            File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        assert_ne!(cached_digest_of_file(&path, &cache).unwrap(), OF_ABC);
        fs::rename(other, &path).unwrap();
        assert_eq!(cached_digest_of_file(&path, &cache).unwrap(), OF_ABC);
    }

    #[test]
    fn a_cache_that_cannot_be_written_does_no_harm() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "abc").unwrap();
        assert_eq!(cached_digest_of_file(file.path(), &file.path().join("cache")).unwrap(), OF_ABC);
    }
}
