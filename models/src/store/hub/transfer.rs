//! Brings one file's bytes into a partial file, and checks them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use sha2::{Digest, Sha256};
use ureq::http::StatusCode;

use super::client::{Ask, Client};
use super::retry::{Failure, Retries};
use crate::store::imports::hex;
use crate::store::progress::Report;
use crate::store::{Network, Progress};

const BUFFER: usize = 1 << 18;

/// A file on the hub. A large file's `etag` is its SHA-256.
pub(super) struct Remote {
    pub name: String,
    /// On the hub itself, so that each try is sent on with a fresh signature.
    pub url: String,
    pub etag: String,
    pub size: u64,
}

/// The outer error is the disk's, and the inner one the network's.
type Outcome = io::Result<Result<(), Failure>>;

impl Remote {
    /// Fills `partial` up to the file's size.
    pub fn transfer(
        &self,
        client: &Client,
        network: &Network,
        partial: &Path,
        report: Report,
    ) -> Outcome {
        let mut file = File::options().create(true).append(true).open(partial)?;
        let mut furthest = file.metadata()?.len();
        let mut retries = Retries::new(network);
        while let Err(failure) = self.append_rest(client, &mut file, report)? {
            let length = file.metadata()?.len();
            if length > furthest {
                (furthest, retries) = (length, Retries::new(network));
            }
            // The hub has just described this file, so a denial now is a fault of the moment.
            let failure = match failure {
                Failure::Denied(reason) => Failure::passing(reason),
                other => other,
            };
            if let Err(failure) = retries.wait(failure, report) {
                return Ok(Err(failure));
            }
        }
        file.sync_all().map(Ok)
    }

    fn append_rest(&self, client: &Client, file: &mut File, report: Report) -> Outcome {
        let mut length = file.metadata()?.len();
        if length >= self.size {
            return Ok(Ok(()));
        }
        let response = match client.ask(&self.url, Ask::Content(length), report) {
            Ok(response) => response,
            Err(failure) => return Ok(Err(failure)),
        };
        if response.status() != StatusCode::PARTIAL_CONTENT {
            // Such as the login page of a wireless network, which must not replace what is here.
            if response.body().content_length().is_some_and(|sent| sent != self.size) {
                return Ok(Err(Failure::passing(format!("the answer is not {}", self.name))));
            }
            if length > 0 {
                file.set_len(0)?;
                length = 0;
            }
        }
        let mut body = response.into_body().into_reader().take(self.size - length);
        let mut buffer = vec![0; BUFFER];
        while length < self.size {
            let read = match body.read(&mut buffer).map_err(ureq::Error::from) {
                Ok(read @ 1..) => read,
                Err(stall @ ureq::Error::Timeout(_)) => return Ok(Err(stall.into())),
                _ => return Ok(Err(Failure::passing("the connection broke"))),
            };
            file.write_all(&buffer[..read])?;
            length += read as u64;
            report(Progress::Done(length));
        }
        Ok(Ok(()))
    }

    pub fn is_intact(&self, path: &Path) -> io::Result<bool> {
        let mut file = BufReader::with_capacity(BUFFER, File::open(path)?);
        let (mut hash, mut size) = (Sha256::new(), 0);
        while let chunk @ [_, ..] = file.fill_buf()? {
            hash.update(chunk);
            let read = chunk.len();
            size += read as u64;
            file.consume(read);
        }
        let actual = hex(&hash.finalize());
        Ok(size == self.size && (self.etag.len() != actual.len() || self.etag == actual))
    }
}
