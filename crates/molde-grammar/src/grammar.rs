//! What a whole output looks like: JSON values, and what goes around them.

use std::sync::Arc;

use molde_schema::Schema;

use crate::error::{DEEPEST_SECTION, MOST_NODES};
use crate::json::Json;
use crate::text::FreeText;
use crate::{Edge, GrammarError, Notation, Passage, TokenId};

/// A part of an output. A token may straddle the boundary between two.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Section {
    /// Exactly this text.
    Literal(String),
    /// Exactly this special token. It adds no bytes to the text.
    Token(TokenId),
    /// A value of the schema, with no whitespace around it.
    Json(Schema),
    /// An object of the schema, in a notation. Its JSON is in the matcher's
    /// [transcript](crate::Matcher::settled_transcript).
    Notated(Schema, Notation),
    /// Any text, even none, in which none of the strings occurs.
    Text {
        /// The terminators that end the text. They belong to whatever section follows.
        excluding: Vec<String>,
    },
    /// These sections, one after another.
    Sequence(Vec<Section>),
    /// One of these sections. Where an output can be read as several, the first is preferred.
    Choice(Vec<Section>),
    /// A section several times over. It is copied for each count, so keep the counts small.
    Repeat {
        /// What is repeated.
        section: Box<Section>,
        /// The fewest times.
        min: u32,
        /// The most times, if there is a limit.
        max: Option<u32>,
    },
    /// A section whose start and end the matcher reports as [`Boundary`](crate::Boundary)s.
    Labelled {
        /// The caller's name for the section.
        label: u32,
        /// The section.
        section: Box<Section>,
    },
}

/// A compiled [`Section`]. It is independent of any vocabulary, and a clone shares it.
#[derive(Clone, Debug)]
pub struct Grammar {
    nodes: Arc<[Node]>,
    pub(crate) start: NodeId,
    pub(crate) passage: Option<Passage>,
    pub(crate) has_notation: bool,
}

pub(crate) type NodeId = u32;

/// A step of the automaton, with the node that follows it.
#[derive(Clone, Debug)]
pub(crate) enum Node {
    /// Never empty.
    Literal(Box<[u8]>, NodeId),
    Token(TokenId, NodeId),
    Json(Schema, NodeId),
    Notated(Schema, Notation, NodeId),
    Text(Arc<FreeText>, NodeId),
    Mark(u32, Edge, NodeId),
    /// Any of these, the first preferred.
    Fork(Vec<NodeId>),
    End,
}

impl Grammar {
    pub(crate) const END: NodeId = 0;

    /// The grammar of one JSON value and nothing else.
    pub fn json(schema: &Schema) -> Self {
        let nodes = [Node::End, Node::Json(schema.clone(), Self::END)].into();
        Self { nodes, start: 1, passage: None, has_notation: false }
    }

    /// The grammar of an output made of sections.
    pub fn new(section: &Section) -> Result<Self, GrammarError> {
        let mut builder = Builder { nodes: vec![Node::End], work: 0 };
        let start = builder.build(section, Self::END, 0)?;
        let has_notation = builder.nodes.iter().any(|node| matches!(node, Node::Notated(..)));
        Ok(Self { nodes: builder.nodes.into(), start, passage: None, has_notation })
    }

    /// This grammar with its quoted strings bound to `passage`, which each of its schemas must
    /// [fit](Passage::fit). Until then they are strings like any other.
    #[must_use]
    pub fn quoting(&self, passage: &Passage) -> Self {
        // The nodes are copied, since they are what tells one grammar from another.
        Self { nodes: self.nodes[..].into(), passage: Some(passage.clone()), ..*self }
    }

    #[inline]
    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.nodes, &other.nodes)
    }
}

struct Builder {
    nodes: Vec<Node>,
    work: usize,
}

impl Builder {
    /// Builds from the back: the node that starts `section`, given the one that follows it.
    fn build(
        &mut self,
        section: &Section,
        next: NodeId,
        depth: usize,
    ) -> Result<NodeId, GrammarError> {
        self.work += 1;
        if self.work > MOST_NODES || depth > DEEPEST_SECTION {
            return Err(GrammarError::TooLarge);
        }
        let mut inner = |section, next| self.build(section, next, depth + 1);
        let node = match section {
            Section::Literal(text) if text.is_empty() => return Ok(next),
            Section::Literal(text) => Node::Literal(text.as_bytes().into(), next),
            Section::Token(token) => Node::Token(*token, next),
            Section::Json(schema) => Node::Json(schema.clone(), next),
            Section::Notated(schema, _) if Json::start().step(schema, b'{').is_none() => {
                return Err(GrammarError::Impossible("a notation for a schema with no objects"));
            }
            Section::Notated(schema, notation) => {
                Node::Notated(schema.clone(), notation.clone(), next)
            }
            Section::Text { excluding } => {
                let text = FreeText::new(excluding);
                Node::Text(
                    Arc::new(text.ok_or(GrammarError::Impossible("text that excludes \"\""))?),
                    next,
                )
            }
            Section::Sequence(sections) => {
                return sections.iter().rev().try_fold(next, |next, section| inner(section, next));
            }
            Section::Choice(sections) if sections.is_empty() => {
                return Err(GrammarError::Impossible("a choice with no options"));
            }
            Section::Choice(sections) => Node::Fork(
                sections.iter().map(|section| inner(section, next)).collect::<Result<_, _>>()?,
            ),
            Section::Repeat { section, min, max } => {
                return self.repeat(section, *min, *max, next, depth + 1);
            }
            Section::Labelled { label, section } => {
                let end = self.add(Node::Mark(*label, Edge::End, next));
                Node::Mark(*label, Edge::Start, self.build(section, end, depth + 1)?)
            }
        };
        Ok(self.add(node))
    }

    fn repeat(
        &mut self,
        section: &Section,
        min: u32,
        max: Option<u32>,
        next: NodeId,
        depth: usize,
    ) -> Result<NodeId, GrammarError> {
        let mut start = next;
        match max {
            Some(max) if max < min => {
                return Err(GrammarError::Impossible("a repeat with max below min"));
            }
            Some(max) => {
                for _ in min..max {
                    let again = self.build(section, start, depth)?;
                    start = self.add(Node::Fork(vec![again, next]));
                }
            }
            None => {
                start = self.add(Node::End);
                let again = self.build(section, start, depth)?;
                self.nodes[start as usize] = Node::Fork(vec![again, next]);
            }
        }
        (0..min).try_fold(start, |next, _| self.build(section, next, depth))
    }

    fn add(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() as NodeId - 1
    }
}
