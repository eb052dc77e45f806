//! Rules for objects, and whether a half-written object can still meet one.

use smallvec::SmallVec;

use super::{
    Bits, Duties, Identify, Language, Literals, PLENTY, ShapeId, UNBOUNDED, Variant, Variants,
};

/// A key that the rule names.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// Its index in [`ObjectRule::names`].
    pub(crate) name: u32,
    /// Empty if the key is forbidden.
    pub(crate) variants: Variants,
    /// The members that must be present if this one is, directly or not.
    pub(crate) implies: Vec<u32>,
    pub(crate) is_declared: bool,
    /// Narrower variants, from other branches that declare the key. They join `variants` when the
    /// object is closed, and so keep the key within reach.
    pub(crate) offered: Variants,
}

/// Keys that the rule does not name, and whose values it treats alike. Regions are disjoint.
#[derive(Clone, Debug)]
pub struct Region {
    pub(crate) keys: Vec<Language>,
    pub(crate) variants: Variants,
    pub(crate) is_asked_for: bool,
    /// How many keys there are, at least.
    pub(crate) capacity: u32,
}

impl Region {
    /// The region's keys are the members of these languages, except for the rule's names.
    #[inline]
    pub fn keys(&self) -> &[Language] {
        &self.keys
    }
}

/// A key, as far as a rule cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// The name at this index of [`ObjectRule::names`].
    Name(u32),
    /// A key of the region at this index of [`ObjectRule::regions`].
    Region(u32),
}

/// The objects with given members, counts, implications between keys, and duties.
#[derive(Clone, Debug)]
pub struct ObjectRule {
    pub(crate) names: Literals,
    /// For each name, its index in `members`.
    pub(crate) ranks: Vec<u32>,
    /// In the order of writing.
    pub(crate) members: Vec<Member>,
    /// How many of the members are not forbidden.
    pub(crate) allowed_names: u32,
    pub(crate) regions: Vec<Region>,
    pub(crate) required: Bits,
    pub(crate) min: u32,
    pub(crate) max: u32,
    /// Each must be served by some member's value.
    pub(crate) duties: Duties,
    /// Whether a key has to wait for the needed members that rank before it. The regions' keys
    /// rank last.
    pub(crate) is_ordered: bool,
    /// Implications never come together with counts or duties, which keeps every test below exact.
    pub(crate) has_implications: bool,
}

/// How far an object has come under one rule.
#[derive(Clone, Debug)]
pub struct ObjectProgress {
    /// The members that are not forbidden, and can come no more.
    seen: Bits,
    /// The members that have yet to come.
    needed: Bits,
    count: u32,
    open_duties: Duties,
    /// The keys taken from each region. Kept only where the rule has counts or duties.
    taken: SmallVec<[u32; 2]>,
}

crate::identify_by_fields!(ObjectProgress { seen, needed, count, open_duties, taken });

impl Identify for Key {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        out(match *self {
            Self::Name(name) => 2 * name,
            Self::Region(region) => 2 * region + 1,
        });
    }
}

impl ObjectProgress {
    /// The duties that no value has served yet.
    #[inline]
    pub fn open_duties(&self) -> Duties {
        self.open_duties
    }

    pub(super) fn needs(&self, rank: u32) -> bool {
        self.needed.contains(rank)
    }

    /// Records the duties that the last value served.
    pub fn serve(&mut self, duties: Duties) {
        self.open_duties &= !duties;
    }
}

impl ObjectRule {
    /// The keys that the rule names, whether it allows them or not.
    #[inline]
    pub fn names(&self) -> &Literals {
        &self.names
    }

    /// The other keys.
    #[inline]
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The progress of an empty object.
    #[inline]
    pub fn start(&self) -> ObjectProgress {
        ObjectProgress {
            seen: Bits::default(),
            needed: self.required.clone(),
            count: 0,
            open_duties: self.duties,
            taken: smallvec::smallvec![0; if self.is_uncounted() { 0 } else { self.regions.len() }],
        }
    }

    /// Whether `key` may come next, such that the object can then be finished. The caller keeps
    /// the keys taken from regions, and lets none come twice.
    #[inline]
    pub fn allows(&self, progress: &ObjectProgress, key: Key) -> bool {
        let is_in_turn = || progress.needed.first().is_none_or(|needed| needed >= self.rank(key));
        (!self.is_ordered || is_in_turn()) && self.can_hold(progress, key)
    }

    /// Whether `key` may come, now or in its turn.
    #[inline]
    pub fn can_hold(&self, progress: &ObjectProgress, key: Key) -> bool {
        !progress.seen.contains(self.rank(key))
            && !self.variants(key).is_empty()
            && (self.is_uncounted()
                || self.values(&self.after_key(progress, key), key).next().is_some())
    }

    /// True only if some key may come next, whichever keys the regions have had.
    #[inline]
    pub fn has_obvious_next_key(&self, progress: &ObjectProgress) -> bool {
        let is_open = |region: &Region| region.keys.iter().any(Language::is_endless);
        progress.needed.first().is_some()
            || self.is_uncounted()
                && (self.regions.iter().any(is_open) || self.unwritten(progress).next().is_some())
    }

    /// The progress after a key that the rule allows.
    #[inline]
    pub fn after_key(&self, progress: &ObjectProgress, key: Key) -> ObjectProgress {
        let mut next = progress.clone();
        // What cannot matter is not recorded, so that more objects come to the same progress.
        next.count = next.count.saturating_add((!self.is_uncounted()).into());
        if let Key::Region(region) = key {
            next.taken.get_mut(region as usize).into_iter().for_each(|taken| *taken += 1);
        }
        let rank = self.rank(key);
        if let Some(member) = self.members.get(rank as usize) {
            next.seen.insert(rank);
            next.needed.remove(rank);
            let implied = member.implies.iter().filter(|&&implied| !next.seen.contains(implied));
            implied.for_each(|&implied| next.needed.insert(implied));
        }
        next
    }

    /// The progress of the objects that go without `key`, unless they all need it. A search that
    /// has tried the key moves on with this, and so never tries one set of keys in two orders.
    pub fn without_key(&self, progress: &ObjectProgress, key: Key) -> Option<ObjectProgress> {
        let mut next = progress.clone();
        if let Key::Region(region) = key {
            next.taken.get_mut(region as usize).into_iter().for_each(|taken| *taken += 1);
        } else {
            let rank = self.rank(key);
            let others = if self.has_implications { &self.members[..] } else { &[] };
            let implying = (0..).zip(others).filter(|(_, member)| member.implies.contains(&rank));
            let lost = implying.map(|(other, _)| other).chain([rank]);
            let allowed = lost.filter(|&it| !self.members[it as usize].variants.is_empty());
            allowed.for_each(|rank| next.seen.insert(rank));
        }
        let is_lost = next.needed.iter().any(|rank| next.seen.contains(rank));
        (!is_lost && self.can_finish(&next, next.open_duties)).then_some(next)
    }

    /// The variants that the value may have, given the progress after its `key`.
    #[inline]
    pub fn values(&self, progress: &ObjectProgress, key: Key) -> impl Iterator<Item = Variant> {
        let variants = self.variants(key).iter().copied();
        variants.filter(|variant| self.can_finish(progress, progress.open_duties & !variant.serves))
    }

    /// Whether the object may end here.
    #[inline]
    pub fn can_close(&self, progress: &ObjectProgress) -> bool {
        progress.needed.first().is_none() && progress.count >= self.min && progress.open_duties == 0
    }

    /// True only if the keys still to come leave the object plenty of ways to finish.
    pub fn has_plenty_left(
        &self,
        progress: &ObjectProgress,
        is_plentiful: impl Fn(ShapeId) -> bool,
    ) -> bool {
        let mut keys = self.regions.iter().flat_map(|region| &region.keys);
        self.max == UNBOUNDED && self.duties == 0 && keys.any(|keys| keys.count() == PLENTY)
            || self.is_uncounted()
                && !self.has_implications
                && self
                    .unwritten(progress)
                    .any(|(_, member)| is_plentiful(member.variants[0].shape))
    }

    /// How many names have yet to come, and how many keys the least count asks for besides.
    pub(super) fn missing_keys(&self, progress: &ObjectProgress) -> (usize, usize) {
        let needed = progress.needed.len();
        let short = self.min.saturating_sub(progress.count.saturating_add(needed));
        (needed as usize, short as usize)
    }

    /// The first of the names that have yet to come.
    pub fn needed_key(&self, progress: &ObjectProgress) -> Option<Key> {
        let rank = progress.needed.first()?;
        Some(Key::Name(self.members[rank as usize].name))
    }

    /// Roughly how many steps of work it takes to judge one key.
    #[inline]
    pub fn cost_of_a_key(&self) -> usize {
        match self.duties {
            _ if self.is_uncounted() => 1,
            0 => 4 + self.members.len() / 256 + self.regions.len(),
            duties => 4 + (self.members.len() + self.regions.len()) * usize::from(duties) / 4,
        }
    }

    /// Where `key` stands in the order of writing.
    #[inline]
    pub fn rank(&self, key: Key) -> u32 {
        match key {
            Key::Name(name) => self.ranks[name as usize],
            Key::Region(_) => self.members.len() as u32,
        }
    }

    #[inline]
    fn is_uncounted(&self) -> bool {
        self.min == 0 && self.max == UNBOUNDED && self.duties == 0
    }

    #[inline]
    fn variants(&self, key: Key) -> &Variants {
        match key {
            Key::Name(_) => &self.members[self.rank(key) as usize].variants,
            Key::Region(region) => &self.regions[region as usize].variants,
        }
    }

    #[inline]
    fn can_finish(&self, progress: &ObjectProgress, open_duties: Duties) -> bool {
        if self.is_uncounted() {
            return true;
        }
        let fewest = progress.count.saturating_add(progress.needed.len());
        let further = self.keys_to_serve(progress, open_duties);
        let missing = self.min.saturating_sub(progress.count) as usize;
        let most = || {
            let regions =
                (0..self.regions.len()).map(|region| self.free_keys(progress, region) as usize);
            let names = self.allowed_names - progress.seen.len();
            regions.fold(names as usize, usize::saturating_add)
        };
        further.is_some_and(|further| fewest.saturating_add(further).max(self.min) <= self.max)
            && (missing == 0 || most() >= missing)
    }

    /// The fewest keys, besides the needed ones, whose values can serve the `open` duties: a set
    /// cover, solved for every subset of them.
    fn keys_to_serve(&self, progress: &ObjectProgress, open: Duties) -> Option<u32> {
        if open == 0 {
            return Some(0);
        }
        // The cost of having served exactly the duties in each index.
        let mut costs: SmallVec<[u8; 32]> = smallvec::smallvec![u8::MAX; usize::from(open) + 1];
        costs[0] = 0;
        let mut offer = |variants: &Variants, cost: u8| {
            // Going down, no cost that this key has lowered is read again.
            for served in (0..costs.len()).rev() {
                for variant in variants.iter().filter(|variant| variant.serves & open != 0) {
                    let more = served | usize::from(variant.serves & open);
                    if more != served && more < costs.len() {
                        costs[more] = costs[more].min(costs[served].saturating_add(cost));
                    }
                }
            }
        };
        for (rank, member) in self.unwritten(progress) {
            offer(&member.variants, (!progress.needed.contains(rank)).into());
        }
        for (index, region) in self.regions.iter().enumerate() {
            for _ in 0..self.free_keys(progress, index).min(open.count_ones()) {
                offer(&region.variants, 1);
            }
        }
        Some(costs[usize::from(open)]).filter(|&cost| cost != u8::MAX).map(u32::from)
    }

    fn unwritten(&self, progress: &ObjectProgress) -> impl Iterator<Item = (u32, &Member)> {
        (0..)
            .zip(&self.members)
            .filter(|(rank, member)| !member.variants.is_empty() && !progress.seen.contains(*rank))
    }

    fn free_keys(&self, progress: &ObjectProgress, region: usize) -> u32 {
        match self.regions[region].capacity {
            PLENTY => UNBOUNDED,
            capacity => capacity.saturating_sub(progress.taken[region]),
        }
    }

    /// Drops the variants whose shapes have no value, and says whether any object is left.
    pub(crate) fn settle(&mut self, has_values: impl Fn(ShapeId) -> bool) -> bool {
        let members = self.members.iter_mut().flat_map(|it| [&mut it.variants, &mut it.offered]);
        for variants in members.chain(self.regions.iter_mut().map(|region| &mut region.variants)) {
            variants.retain(|variant| has_values(variant.shape));
        }
        self.regions.retain(|region| !region.variants.is_empty());
        let is_forbidden =
            |members: &[Member], rank: u32| members[rank as usize].variants.is_empty();
        for rank in 0..self.members.len() {
            if self.members[rank].implies.iter().any(|&other| is_forbidden(&self.members, other)) {
                self.members[rank].variants.clear();
            }
        }
        self.allowed_names =
            self.members.iter().filter(|it| !it.variants.is_empty()).count() as u32;
        self.required.iter().all(|rank| !is_forbidden(&self.members, rank))
            && self.can_finish(&self.start(), self.duties)
    }

    /// [`Self::settle`]'s answer, without changing the rule.
    pub(crate) fn is_possible(&self, has_values: impl Fn(ShapeId) -> bool) -> bool {
        // What is required is closed under implication.
        self.required_shapes().all(|shape| shape.is_some_and(&has_values))
            && (self.is_uncounted() || self.clone().settle(has_values))
    }

    /// The shape of each required member, or `None` where it is forbidden too.
    pub(crate) fn required_shapes(&self) -> impl Iterator<Item = Option<ShapeId>> {
        let plain = |rank: u32| Some(self.members[rank as usize].variants.first()?.shape);
        self.required.iter().map(plain)
    }

    /// Leaves out the keys that the schema neither declares nor asks for, as far as the rule
    /// still has an object without them.
    pub(crate) fn close(&mut self) {
        let declares_keys = self.members.iter().any(|member| member.is_declared)
            || self.regions.iter().any(|region| region.is_asked_for);
        if !declares_keys {
            return;
        }
        if self.is_uncounted() {
            return self.keep_undeclared(|_| false);
        }
        let attempts: [fn(&mut Variant) -> bool; 2] = [|_| false, |variant| variant.serves != 0];
        for keep in attempts {
            let mut closed = self.clone();
            closed.keep_undeclared(keep);
            if closed.settle(|_| true) {
                *self = closed;
                return;
            }
        }
    }

    fn keep_undeclared(&mut self, keep: fn(&mut Variant) -> bool) {
        for member in self.members.iter_mut().filter(|member| !member.variants.is_empty()) {
            if !member.is_declared {
                member.variants.retain(keep);
            }
            member.is_declared |= !member.offered.is_empty();
            member.variants.append(&mut member.offered);
        }
        let regions = self.regions.iter_mut().filter(|region| !region.is_asked_for);
        regions.for_each(|region| region.variants.retain(keep));
        self.regions.retain(|region| !region.variants.is_empty());
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let languages = self.regions.iter().flat_map(|region| &region.keys);
        size_of::<Self>()
            + self.names.heap_bytes()
            + size_of_val(&*self.ranks)
            + size_of_val(&*self.members)
            + size_of_val(&*self.regions)
            + languages.map(Language::heap_bytes).sum::<usize>()
    }
}
