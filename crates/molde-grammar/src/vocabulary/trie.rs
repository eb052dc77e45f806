//! A trie of byte strings, flat in memory.
//!
//! A node's children lie side by side, and so do the ids below it: a whole subtree is admitted
//! by one slice. Each node has a summary of the bytes below it, so that a walk can admit or skip
//! a subtree without going in.

use std::ops::Range;

use molde_schema::shape::Charset;

/// Bytes, and the id that they belong to.
pub(crate) type Entry<'a> = (&'a [u8], u32);

pub(crate) type NodeId = u32;

/// Which kinds of byte occur, one bit each.
pub(crate) type Marks = u16;

pub(crate) const DIGIT: Marks = 1;
const LOWERCASE: Marks = 1 << 1;
const UPPERCASE: Marks = 1 << 2;
pub(crate) const LETTERS_AND_DIGITS: Marks = DIGIT | LOWERCASE | UPPERCASE;
const SPACE: Marks = 1 << 3;
pub(crate) const QUOTE: Marks = 1 << 4;
pub(crate) const BACKSLASH: Marks = 1 << 5;
pub(crate) const CLOSING_BRACKET: Marks = 1 << 6;
const PUNCTUATION: Marks = 1 << 7;
const BEYOND_ASCII: Marks = 1 << 8;
/// A control byte, or a string that is not [regular](is_regular).
const ODD: Marks = 1 << 9;

#[inline]
pub(crate) const fn mark(byte: u8) -> Marks {
    match byte {
        b'0'..=b'9' => DIGIT,
        b'a'..=b'z' => LOWERCASE,
        b'A'..=b'Z' => UPPERCASE,
        b' ' => SPACE,
        b'"' => QUOTE,
        b'\\' => BACKSLASH,
        b']' | b'}' => CLOSING_BRACKET,
        ..0x20 => ODD,
        0x80.. => BEYOND_ASCII,
        _ => PUNCTUATION,
    }
}

/// Whether `bytes` are whole characters, with no space beyond ASCII.
pub(super) fn is_regular(bytes: &[u8]) -> bool {
    let is_visible = |c: char| c.is_ascii() || c.is_alphabetic() || Charset::Visible.contains(c);
    bytes.is_ascii() || str::from_utf8(bytes).is_ok_and(|text| text.chars().all(is_visible))
}

/// What lies below a node, not counting the node's own byte.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    pub(crate) marks: Marks,
    /// The length of the longest way down, in bytes.
    pub(crate) depth: u16,
    /// A kind that all the characters are of, if they stand for themselves in a JSON string.
    pub(crate) charset: Option<Charset>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    first_child: NodeId,
    /// The node's own ids are `start..own_end`, and its subtree's `start..end`.
    start: u32,
    own_end: u32,
    end: u32,
    children: u16,
    below: Summary,
}

#[derive(Debug)]
pub(crate) struct Trie {
    nodes: Vec<Node>,
    bytes: Vec<u8>,
    ids: Vec<u32>,
}

/// Sorts entries by their bytes.
pub(super) fn sorted<'a>(entries: impl Iterator<Item = Entry<'a>>) -> Vec<Entry<'a>> {
    // Comparing the first eight bytes as one number settles most pairs without a cache miss.
    let head = |bytes: &[u8]| {
        u64::from_be_bytes(std::array::from_fn(|i| bytes.get(i).copied().unwrap_or(0)))
    };
    let mut entries: Vec<_> = entries.map(|entry| (head(entry.0), entry)).collect();
    entries.sort_unstable();
    entries.into_iter().map(|(_, entry)| entry).collect()
}

impl Trie {
    /// The kinds of byte on the way down through `child`, which `byte` leads to.
    #[inline]
    pub(crate) fn marks_from(&self, byte: u8, child: NodeId) -> Marks {
        self.below(child).marks | mark(byte)
    }

    pub(crate) const ROOT: NodeId = 0;

    /// Several entries may have the same bytes.
    pub(super) fn new<'a>(entries: impl Iterator<Item = Entry<'a>>) -> Self {
        Self::of_sorted(&sorted(entries))
    }

    pub(super) fn of_sorted(entries: &[Entry]) -> Self {
        let mut nodes = Vec::with_capacity(3 * entries.len());
        nodes.push(Node::default());
        let mut trie =
            Self { nodes, bytes: vec![0], ids: entries.iter().map(|(_, id)| *id).collect() };
        trie.build(Self::ROOT, entries, 0..entries.len(), 0);
        trie
    }

    /// Builds the subtree at `node`, and gives [`ODD`] if the node's own string is.
    fn build(
        &mut self,
        node: NodeId,
        entries: &[Entry],
        range: Range<usize>,
        depth: usize,
    ) -> Marks {
        let own = entries[range.clone()].iter().take_while(|(key, _)| key.len() == depth).count();
        let first_child = self.nodes.len() as NodeId;
        let mut start = range.start + own;
        for group in entries[start..range.end].chunk_by(|(a, _), (b, _)| a[depth] == b[depth]) {
            let end = start + group.len();
            self.nodes.push(Node { start: start as u32, end: end as u32, ..Node::default() });
            self.bytes.push(group[0].0[depth]);
            start = end;
        }
        let children = (self.nodes.len() as NodeId - first_child) as u16;

        let mut below = Summary::default();
        for child in first_child..first_child + NodeId::from(children) {
            let Node { start, end, .. } = self.nodes[child as usize];
            below.marks |= self.build(child, entries, start as usize..end as usize, depth + 1);
            below.marks |= self.below(child).marks | mark(self.bytes[child as usize]);
            below.depth = below.depth.max(self.below(child).depth + 1);
        }
        below.charset = charset(below.marks);
        let (start, own_end, end) =
            (range.start as u32, (range.start + own) as u32, range.end as u32);
        self.nodes[node as usize] = Node { first_child, start, own_end, end, children, below };
        if own == 0 || is_regular(entries[range.start].0) { 0 } else { ODD }
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of::<Node>() * self.nodes.capacity() + self.bytes.len() + 4 * self.ids.len()
    }

    /// The children of `node` with their bytes, ascending.
    #[inline]
    pub(crate) fn children(&self, node: NodeId) -> impl Iterator<Item = (u8, NodeId)> {
        let (first, bytes) = self.edges(node);
        bytes.iter().copied().zip(first..)
    }

    #[inline]
    pub(crate) fn child(&self, node: NodeId, byte: u8) -> Option<NodeId> {
        let (first, bytes) = self.edges(node);
        bytes.binary_search(&byte).ok().map(|index| first + index as NodeId)
    }

    pub(crate) fn find(&self, bytes: &[u8]) -> Option<NodeId> {
        bytes.iter().try_fold(Self::ROOT, |node, &byte| self.child(node, byte))
    }

    /// The ids whose bytes end at `node`.
    #[inline]
    pub(crate) fn ids_at(&self, node: NodeId) -> &[u32] {
        let node = &self.nodes[node as usize];
        &self.ids[node.start as usize..node.own_end as usize]
    }

    /// The ids whose bytes end at `node` or below it.
    #[inline]
    pub(crate) fn ids_from(&self, node: NodeId) -> &[u32] {
        let node = &self.nodes[node as usize];
        &self.ids[node.start as usize..node.end as usize]
    }

    #[inline]
    pub(crate) fn below(&self, node: NodeId) -> &Summary {
        &self.nodes[node as usize].below
    }

    #[inline]
    fn edges(&self, node: NodeId) -> (NodeId, &[u8]) {
        let Node { first_child, children, .. } = self.nodes[node as usize];
        (first_child, &self.bytes[first_child as usize..][..children.into()])
    }
}

/// The narrowest kind of character that covers `marks`.
fn charset(marks: Marks) -> Option<Charset> {
    const VISIBLE_ASCII: Marks = DIGIT | LOWERCASE | UPPERCASE | CLOSING_BRACKET | PUNCTUATION;
    let kinds = [
        (DIGIT, Charset::Digits),
        (LOWERCASE, Charset::Lowercase),
        (LOWERCASE | UPPERCASE, Charset::Letters),
        (LOWERCASE | UPPERCASE | BEYOND_ASCII, Charset::Words),
        (VISIBLE_ASCII, Charset::VisibleAscii),
        (VISIBLE_ASCII | BEYOND_ASCII, Charset::Visible),
        (VISIBLE_ASCII | BEYOND_ASCII | SPACE, Charset::Text),
    ];
    kinds.into_iter().find(|(covered, _)| marks & !covered == 0).map(|(_, charset)| charset)
}
