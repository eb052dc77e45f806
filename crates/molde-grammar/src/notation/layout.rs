//! How a notation is described.

use crate::TokenId;

/// One step of an output.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Symbol {
    /// A byte of text.
    Byte(u8),
    /// A special token.
    Token(TokenId),
}

impl Symbol {
    /// The text that `symbols` spell, unless one is a token.
    pub fn text_of(symbols: &[Self]) -> Option<Vec<u8>> {
        symbols
            .iter()
            .map(|it| if let Self::Byte(byte) = it { Some(*byte) } else { None })
            .collect()
    }
}

/// An object is written `open member (separator member)* close`, and a member
/// `before_key KEY before VALUE after`, in one of the forms.
///
/// Keys are raw text, as [`ValueSyntax::Text`] is.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    /// What begins the object.
    pub open: &'a str,
    /// What begins each member.
    pub before_key: &'a str,
    /// The ways to write a value. One that can be read in several is read in the first.
    pub forms: &'a [Form<'a>],
    /// What stands between two members.
    pub separator: &'a str,
    /// What ends the object.
    pub close: &'a str,
}

/// One way to write a member's value.
#[derive(Clone, Copy, Debug)]
pub struct Form<'a> {
    /// What stands between the key and the value.
    pub before: &'a str,
    /// How the value is written.
    pub value: ValueSyntax<'a>,
    /// What follows it.
    pub after: &'a str,
}

/// How a value is written.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum ValueSyntax<'a> {
    /// A string with no quotes and no escapes. If the schema lets it end there, it ends at the form's
    /// `after` and as much of what follows as is sure: at `</value><`, if a tag comes next.
    ///
    /// In a layout with such a form, the other forms have strings only inside arrays and objects.
    Text,
    /// Nothing at all, for the empty string.
    Empty,
    /// JSON, with a space after each `,` and `:`. Beside [`Self::Text`], that space may be missing.
    Json,
    /// JSON with no spaces.
    CompactJson,
    /// [`Self::Json`], or Python's spelling of any part: `'it\'s'`, `True`, `None`.
    Python,
    /// Like compact JSON, but keys are bare and a string is raw text between two of this delimiter.
    /// Python's constants are read too.
    Delimited(&'a str),
}

impl Layout<'_> {
    /// The texts that end a raw string. One that holds any of them cannot be written.
    pub fn terminators(&self) -> Vec<String> {
        let of_form = |form: &Form| match form.value {
            ValueSyntax::Text => Some([form.after, self.after_member()].concat()),
            ValueSyntax::Delimited(delimiter) => Some(delimiter.to_owned()),
            _ => None,
        };
        self.forms.iter().filter_map(of_form).collect()
    }

    /// Whether `key` holds what ends one, so that it may be read as a shorter key.
    pub fn cuts_key(&self, key: &str) -> bool {
        self.forms.iter().any(|form| key.contains(form.before))
    }

    /// Whether a raw string seems to have run on into the markup after it. That comes about where the
    /// markup is misspelt, or the schema does not let the string end.
    pub fn has_swallowed_markup(&self, text: &str) -> bool {
        let raw = self.forms.iter().filter(|form| form.value == ValueSyntax::Text);
        let mut rests = raw.filter_map(|form| text.split_once(form.after.trim()));
        let next = [self.before_key, self.close].map(str::trim);
        rests.any(|(_, rest)| next.iter().any(|next| rest.trim_start().starts_with(next)))
    }

    /// What follows a member whether or not it is the last.
    fn after_member(&self) -> &str {
        let next = self.separator.chars().chain(self.before_key.chars());
        let shared = self.close.chars().zip(next).take_while(|(a, b)| a == b);
        &self.close[..shared.map(|(character, _)| character.len_utf8()).sum()]
    }
}
