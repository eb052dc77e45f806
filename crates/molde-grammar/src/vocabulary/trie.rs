//! A trie of byte strings, flat in memory.
//!
//! A node's children lie side by side, and so do the ids below it: a whole subtree is admitted
//! by one slice. Each node has a summary of the bytes below it, so that a walk can admit or skip
//! a subtree without going in.

use std::ops::Range;

pub(crate) type NodeId = u32;

/// A set of ASCII bytes.
pub(crate) type AsciiSet = u128;

pub(crate) const fn ascii_set(bytes: &[u8]) -> AsciiSet {
    match bytes {
        [] => 0,
        [first, rest @ ..] => 1 << *first | ascii_set(rest),
    }
}

/// What lies below a node, not counting the node's own byte.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    pub(crate) ascii: AsciiSet,
    /// The length of the longest way down.
    pub(crate) depth: u16,
    pub(crate) has_non_ascii: bool,
    /// Some string at or below the node, taken whole, is not the start of any UTF-8.
    pub(crate) has_ill_formed: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    first_child: NodeId,
    /// The node's own ids are `start..own_end`, and its subtree's `start..end`.
    start: u32,
    own_end: u32,
    end: u32,
    children: u16,
}

#[derive(Debug)]
pub(crate) struct Trie {
    nodes: Vec<Node>,
    bytes: Vec<u8>,
    summaries: Vec<Summary>,
    ids: Vec<u32>,
}

impl Trie {
    pub(crate) const ROOT: NodeId = 0;

    /// Several entries may have the same bytes.
    pub(crate) fn new<'a>(entries: impl Iterator<Item = (&'a [u8], u32)>) -> Self {
        // Comparing the first eight bytes as one number settles most pairs without a cache miss.
        let head = |bytes: &[u8]| {
            u64::from_be_bytes(std::array::from_fn(|i| bytes.get(i).copied().unwrap_or(0)))
        };
        let mut entries: Vec<_> = entries.map(|(bytes, id)| (head(bytes), bytes, id)).collect();
        entries.sort_unstable();
        let (keys, ids): (Vec<_>, _) =
            entries.into_iter().map(|(_, bytes, id)| (bytes, id)).unzip();
        let mut trie = Self {
            nodes: vec![Node::default()],
            bytes: vec![0],
            summaries: vec![Summary::default()],
            ids,
        };
        trie.build(Self::ROOT, &keys, 0..keys.len(), 0);
        trie
    }

    fn build(&mut self, node: NodeId, keys: &[&[u8]], range: Range<usize>, depth: usize) {
        let own_end =
            range.start + keys[range.clone()].iter().take_while(|key| key.len() == depth).count();
        let first_child = self.nodes.len() as NodeId;
        let mut start = own_end;
        for group in keys[own_end..range.end].chunk_by(|a, b| a[depth] == b[depth]) {
            let end = start + group.len();
            self.nodes.push(Node { start: start as u32, end: end as u32, ..Node::default() });
            self.bytes.push(group[0][depth]);
            self.summaries.push(Summary::default());
            start = end;
        }
        let children = (self.nodes.len() as NodeId - first_child) as u16;
        let (start, end) = (range.start as u32, range.end as u32);
        self.nodes[node as usize] =
            Node { first_child, start, own_end: own_end as u32, end, children };

        let is_ill_formed =
            |key: &&[u8]| str::from_utf8(key).is_err_and(|error| error.error_len().is_some());
        let has_ill_formed = keys[range.start..own_end].first().is_some_and(is_ill_formed);
        let mut summary = Summary { has_ill_formed, ..Summary::default() };
        for child in first_child..first_child + NodeId::from(children) {
            let Node { start, end, .. } = self.nodes[child as usize];
            self.build(child, keys, start as usize..end as usize, depth + 1);
            let (byte, below) = (self.bytes[child as usize], self.summaries[child as usize]);
            summary.ascii |= below.ascii | 1u128.unbounded_shl(byte.into());
            summary.depth = summary.depth.max(below.depth + 1);
            summary.has_non_ascii |= below.has_non_ascii || !byte.is_ascii();
            summary.has_ill_formed |= below.has_ill_formed;
        }
        self.summaries[node as usize] = summary;
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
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
        &self.summaries[node as usize]
    }

    #[inline]
    fn edges(&self, node: NodeId) -> (NodeId, &[u8]) {
        let Node { first_child, children, .. } = self.nodes[node as usize];
        (first_child, &self.bytes[first_child as usize..][..children.into()])
    }
}
