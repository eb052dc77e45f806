//! The part of a mask that stays within one JSON value. `string` and `structure` do the work, and
//! call each other wherever a token crosses a quote.

use molde_schema::{Schema, Whitespace};

use super::memo::Memo;
use super::recall::{Subject, recall};
use super::writer::MaskWriter;
use crate::Vocabulary;
use crate::json::escape::Pending;
use crate::json::{Json, Phase};

pub(super) struct JsonMasker<'a> {
    pub(super) schema: &'a Schema,
    pub(super) vocabulary: &'a Vocabulary,
    /// Whether any whitespace may stand between lexemes.
    pub(super) is_loose: bool,
}

impl<'a> JsonMasker<'a> {
    pub(super) fn new(schema: &'a Schema, vocabulary: &'a Vocabulary) -> Self {
        Self { schema, vocabulary, is_loose: schema.style().whitespace == Whitespace::Any }
    }

    /// Writes the tokens that `json` allows. The `writer` must be blank, since ids are also removed.
    pub(super) fn write(&self, json: &Json, memo: &mut Memo, writer: &mut MaskWriter) {
        let mut compute = |writer: &mut MaskWriter| match &json.phase {
            Phase::String(lexeme) if lexeme.pending == Pending::None => {
                self.in_string(&self.vocabulary.index().strings, json, lexeme, Some(memo), writer);
            }
            Phase::String(lexeme) => self.in_character(json, lexeme, writer),
            _ => self.outside_string(json, writer),
        };
        // Text that follows no list of literals seldom comes twice.
        if json.string().is_some_and(|lexeme| lexeme.lists().next().is_none()) {
            compute(writer);
        } else {
            let subject = Subject::Mask(&json.phase, json.gap);
            recall(self.vocabulary, self.schema, json, subject, writer, compute);
        }
    }
}
