//! Positions in the sets of strings that a key or a value may belong to.
//!
//! A cursor holds indices, not references, so that a position owns nothing of its schema. A
//! [`Scope`] looks them up.

use std::sync::Arc;

use molde_schema::shape::{Identify, Key, Language, Literals, ShapeId, StateId};
use molde_schema::{Schema, Spelling, identify_by_fields};

use super::frame::Frame;
use super::object::LiveObjectRule;

/// Whose strings a cursor follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Value(ShapeId),
    /// The keys of the live rule with this index.
    Key(u32),
}

/// One of an owner's languages. A value's all lie in region 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub(crate) owner: Owner,
    pub(crate) region: u16,
    pub(super) index: u16,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cursor {
    /// The owner's listed literals that start with the text so far.
    Literals {
        owner: Owner,
        start: u32,
        end: u32,
    },
    Language {
        source: Source,
        state: StateId,
    },
}

impl Identify for Owner {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        match self {
            Self::Value(shape) => (false, shape).identify(out),
            Self::Key(live) => (true, live).identify(out),
        }
    }
}

identify_by_fields!(Source { owner, region, index });

impl Identify for Cursor {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        match self {
            Self::Literals { owner, start, end } => (false, (owner, (start, end))).identify(out),
            Self::Language { source, state } => (true, (source, state)).identify(out),
        }
    }
}

/// What cursors refer to: the schema, and the container around the string.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) frame: Option<&'a Arc<Frame>>,
}

impl<'a> Scope<'a> {
    /// Whether what is written here has to be remembered.
    #[inline]
    pub(crate) fn keeps_values(self) -> bool {
        self.frame.is_some_and(|frame| frame.keeps_values())
    }

    #[inline]
    pub(crate) fn literals(self, owner: Owner) -> &'a Literals {
        match owner {
            Owner::Value(shape) => &self.schema.shape(shape).literals,
            Owner::Key(live) => self.live_rule(live).rule(self.schema).names(),
        }
    }

    #[inline]
    pub(crate) fn language(self, source: Source) -> &'a Language {
        let languages = match source.owner {
            Owner::Value(shape) => &self.schema.shape(shape).languages,
            Owner::Key(live) => {
                self.live_rule(live).rule(self.schema).regions()[usize::from(source.region)].keys()
            }
        };
        &languages[usize::from(source.index)]
    }

    /// The strings that a language's cursor must not end on.
    #[inline]
    pub(crate) fn exceptions(self, source: Source) -> &'a Literals {
        match source.owner {
            Owner::Value(_) => self.language(source).exceptions(),
            Owner::Key(_) => self.literals(source.owner),
        }
    }

    /// Whether the owner's literals, or a `language` of its, must be spelled the plain way. A free string
    /// never must: a model that wants `\u00e9` would be forced into a control character.
    #[inline]
    pub(crate) fn is_plain(self, owner: Owner, language: Option<&Language>) -> bool {
        self.schema.style().spelling == Spelling::Plain
            && (matches!(owner, Owner::Key(_))
                || language.is_none_or(|l| l.dfa().is_printable_ascii()))
    }

    /// Where one of the owner's literals stands in the order of writing.
    pub(crate) fn rank(self, owner: Owner, literal: u32) -> u32 {
        match owner {
            Owner::Value(_) => 0,
            Owner::Key(live) => self.live_rule(live).rule(self.schema).rank(Key::Name(literal)),
        }
    }

    #[inline]
    pub(super) fn live_rule(self, index: u32) -> &'a LiveObjectRule {
        &self.frame.map_or(&[][..], |frame| frame.live_object_rules())[index as usize]
    }
}
