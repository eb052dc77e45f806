//! The one place where bytes become text: numbered lines, whatever their encoding and endings.

use std::io::{self, BufReader, Bytes, Read};
use std::iter::Peekable;

use encoding_rs::UTF_8;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use super::Encoding;
use super::raw::Refusal;

/// The most text in one record, which is far more than any context holds.
pub const MOST_BYTES: usize = 16 << 20;

pub const TOO_LARGE: &str = "the record is larger than 16 MiB";
pub const HAS_NUL: &str = "it has NUL characters; if it is UTF-16, save it as UTF-8";

#[derive(Clone)]
pub struct Line {
    /// From 1, as an editor counts.
    pub number: u64,
    pub text: String,
    /// `\r\n` where the file has that, and otherwise `\n`.
    pub ending: &'static str,
}

impl Line {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

type Decoded<R> = BufReader<DecodeReaderBytes<R, Vec<u8>>>;

pub struct Lines<R: Read> {
    bytes: Peekable<Bytes<Decoded<R>>>,
    /// An encoding other than UTF-8 that the user named, perhaps wrongly.
    named: Option<&'static encoding_rs::Encoding>,
    number: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R, encoding: Option<Encoding>) -> Self {
        // UTF-8 passes through, so that a bad byte is an error and not a replacement character.
        let named = encoding.map(|Encoding(named)| named).filter(|&named| named != UTF_8);
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(named)
            .bom_override(true)
            .utf8_passthru(named.is_none())
            .build(source);
        Self { bytes: BufReader::new(decoded).bytes().peekable(), named, number: 0 }
    }

    fn read_line(&mut self) -> io::Result<Line> {
        let (mut line, mut ending) = (Vec::new(), "\n");
        while let Some(byte) = self.bytes.next().transpose()? {
            match byte {
                b'\n' => break,
                b'\r' => {
                    if self.bytes.next_if(|next| matches!(next, Ok(b'\n'))).is_some() {
                        ending = "\r\n";
                    }
                    break;
                }
                _ if line.len() == MOST_BYTES => return Err(io::Error::other(TOO_LARGE)),
                _ => line.push(byte),
            }
        }
        match (String::from_utf8(line), self.named) {
            (Ok(text), Some(named)) if text.contains(char::REPLACEMENT_CHARACTER) => {
                Err(io::Error::other(format!("it is not {} text", named.name())))
            }
            // Files that were joined end to end have byte-order marks further down too.
            (Ok(text), _) => {
                let text = text.trim_start_matches('\u{feff}').to_owned();
                Ok(Line { number: self.number, text, ending })
            }
            (Err(_), _) => Err(io::Error::other(
                "it is not UTF-8 text; save it as UTF-8, \
                 or name its encoding (--encoding windows-1252)",
            )),
        }
    }
}

impl<R: Read> Iterator for Lines<R> {
    type Item = Result<Line, Refusal>;

    fn next(&mut self) -> Option<Self::Item> {
        self.bytes.peek()?;
        self.number += 1;
        Some(self.read_line().map_err(|error| format!("line {}: {error}", self.number)))
    }
}
