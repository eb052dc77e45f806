//! A schema as a boolean formula over a few *atoms*.
//!
//! The atoms are chosen so that the negation of each is as easy to enforce as the atom itself.
//! `allOf`, `not`, `oneOf`, `if` and the dependencies are then plain connectives, and need no
//! code of their own further on. As in JSON Schema, an atom about one kind of value holds for
//! every other kind.

use std::hash::{Hash, Hasher};
use std::ops::{BitAnd, BitOr, Not};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::budget::check_depth;
use crate::decimal::Decimal;
use crate::dfa::Dfa;
use crate::error::Fault;
use crate::format::TextFormat;

/// A set of kinds of JSON value. Each of the three constants is a kind of its own, so that a
/// formula's [`Truth`] says all there is to say about them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kinds(u8);

impl Kinds {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const TRUE: Self = Self(2);
    pub(crate) const FALSE: Self = Self(4);
    pub(crate) const NUMBER: Self = Self(8);
    pub(crate) const STRING: Self = Self(16);
    pub(crate) const ARRAY: Self = Self(32);
    pub(crate) const OBJECT: Self = Self(64);
    pub(crate) const ALL: Self = Self(127);

    pub(crate) fn has(self, kind: Self) -> bool {
        self.0 & kind.0 != 0
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Kinds {
    type Output = Self;

    fn not(self) -> Self {
        Self(Self::ALL.0 ^ self.0)
    }
}

/// An expression that must hold or, negated, must fail.
///
/// Where the expression is [`Expr::Inexact`], a term stands for the values that *surely* qualify.
/// A *generous* term stands for all that *may*; it serves to prove that nothing does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(u32);

impl Term {
    const NEGATED: u32 = 1;
    const GENEROUS: u32 = 2;

    pub(crate) const TRUE: Self = Self(0);
    pub(crate) const FALSE: Self = Self(Self::NEGATED);

    pub(crate) fn is_negated(self) -> bool {
        self.0 & Self::NEGATED != 0
    }

    pub(crate) fn is_generous(self) -> bool {
        self.0 & Self::GENEROUS != 0
    }

    /// Exactly the values that this term leaves out.
    pub(crate) fn complement(self) -> Self {
        Self(self.0 ^ (Self::NEGATED | Self::GENEROUS))
    }

    /// Whether this term is `other` with the opposite sign, however generous either is.
    pub(crate) fn denies(self, other: Self) -> bool {
        (self.0 ^ other.0) & !Self::GENEROUS == Self::NEGATED
    }

    /// A part of this term's expression, negated and generous as the whole is.
    pub(crate) fn part(self, part: Self) -> Self {
        Self(part.0 ^ (self.0 & (Self::NEGATED | Self::GENEROUS)))
    }

    /// A part that keeps its own sign, and is generous as the whole is.
    pub(crate) fn unsigned_part(self, part: Self) -> Self {
        Self(part.0 ^ (self.0 & Self::GENEROUS))
    }

    fn index(self) -> usize {
        (self.0 >> 2) as usize
    }
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ Self::NEGATED)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Expr<'a> {
    Is(Kinds),
    All(Rc<[Term]>),
    Any(Rc<[Term]>),
    /// A subschema that may not have been read yet.
    Reference(usize),
    /// Something between two expressions: `inner` stands in where it must hold, and `outer` where
    /// it must fail.
    Inexact {
        inner: Term,
        outer: Term,
    },
    /// A keyword that is not enforced, by its address. Any value may pass for holding or for
    /// failing it, so under `not` it rules nothing out either. The three constants hold.
    Waived(usize),
    Number(NumberAtom),
    String(StringAtom<'a>),
    Array(ArrayAtom),
    Object(ObjectAtom<'a>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum NumberAtom {
    AtLeast {
        bound: Decimal,
        strictly: bool,
    },
    AtMost {
        bound: Decimal,
        strictly: bool,
    },
    MultipleOf(Decimal),
    /// Sorted, without repeats.
    Among(Rc<[Decimal]>),
    /// Written without a fraction or an exponent, as draft 4 wants of an integer.
    BareDigits,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum StringAtom<'a> {
    MinLength(u32),
    MaxLength(u32),
    Matches(Automaton),
    /// Surely has this format, if it is not too long.
    Formatted(Formatted),
    /// Sorted, without repeats.
    Among(Rc<[&'a str]>),
    /// Stands in the text that is to be quoted, which is not known yet.
    Quoted,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum ArrayAtom {
    MinItems(u32),
    MaxItems(u32),
    /// The item at `index`, if there is one, satisfies `value`.
    Item {
        index: u32,
        value: Term,
    },
    /// Every item from `from` on satisfies `value`.
    Items {
        from: u32,
        value: Term,
    },
    /// At least `count` items satisfy `value`. The count is positive.
    AtLeast {
        count: u32,
        value: Term,
    },
    /// At most `count` items satisfy `value`.
    AtMost {
        count: u32,
        value: Term,
    },
    Unique,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum ObjectAtom<'a> {
    MinMembers(u32),
    MaxMembers(u32),
    Has(&'a str),
    /// The member called `name`, if there is one, satisfies `value`.
    Member {
        name: &'a str,
        value: Term,
    },
    /// Every member that `keys` selects satisfies `value`.
    Members {
        keys: Keys<'a>,
        value: Term,
    },
    /// If the first key is present, so is the second.
    Implies(&'a str, &'a str),
}

/// The keys that satisfy `matching`, except for the sorted names in `except`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Keys<'a> {
    pub(crate) matching: Term,
    pub(crate) except: Rc<[&'a str]>,
}

/// A [`Dfa`] that compares by content.
#[derive(Clone)]
pub(crate) struct Automaton(pub(crate) Arc<Dfa>);

impl PartialEq for Automaton {
    fn eq(&self, other: &Self) -> bool {
        self.0.fingerprint() == other.0.fingerprint()
    }
}

impl Eq for Automaton {}

impl Hash for Automaton {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.fingerprint().hash(state);
    }
}

/// A format that compares by name.
#[derive(Clone)]
pub(crate) struct Formatted(pub(crate) Arc<TextFormat>);

impl PartialEq for Formatted {
    fn eq(&self, other: &Self) -> bool {
        self.0.name == other.0.name
    }
}

impl Eq for Formatted {}

impl Hash for Formatted {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.name.hash(state);
    }
}

/// The kinds for which a term plainly holds, and those for which it plainly fails.
#[derive(Clone, Copy)]
pub(crate) struct Truth {
    pub(crate) always: Kinds,
    pub(crate) never: Kinds,
}

impl Truth {
    pub(crate) const TRUE: Self = Self { always: Kinds::ALL, never: Kinds::NONE };

    pub(crate) fn and(self, other: Self) -> Self {
        Self { always: self.always & other.always, never: self.never | other.never }
    }

    fn signed(self, term: Term) -> Self {
        if term.is_negated() { Self { always: self.never, never: self.always } } else { self }
    }
}

/// Collects expressions, sharing equal ones.
pub(crate) struct Builder<'a> {
    exprs: Vec<Expr<'a>>,
    origins: Vec<Option<&'a Value>>,
    known: FxHashMap<Expr<'a>, Term>,
    targets: Vec<Term>,
}

impl<'a> Builder<'a> {
    pub(crate) fn new() -> Self {
        let (exprs, origins, targets) = (Vec::new(), Vec::new(), Vec::new());
        let mut builder = Self { exprs, origins, known: FxHashMap::default(), targets };
        builder.add(Expr::Is(Kinds::ALL));
        builder
    }

    pub(crate) fn len(&self) -> usize {
        self.exprs.len()
    }

    pub(crate) fn add(&mut self, expr: Expr<'a>) -> Term {
        *self.known.entry(expr).or_insert_with_key(|expr| {
            self.exprs.push(expr.clone());
            self.origins.push(None);
            Term((self.exprs.len() as u32 - 1) << 2)
        })
    }

    pub(crate) fn all(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.connect(terms, Term::TRUE, Expr::All)
    }

    pub(crate) fn any(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        self.connect(terms, Term::FALSE, Expr::Any)
    }

    fn connect(
        &mut self,
        terms: impl IntoIterator<Item = Term>,
        neutral: Term,
        connective: fn(Rc<[Term]>) -> Expr<'a>,
    ) -> Term {
        let terms: smallvec::SmallVec<[Term; 16]> =
            terms.into_iter().filter(|&term| term != neutral).collect();
        match *terms {
            [] => neutral,
            [only] => only,
            _ => self.add(connective(terms.as_slice().into())),
        }
    }

    /// Exactly one of `terms` holds. It is spelled twice, because each spelling multiplies out
    /// badly under the other sign: "this one and no other" to hold, and "none, or two" to fail.
    pub(crate) fn exactly_one(&mut self, terms: &[Term]) -> Term {
        let [any, one, two] = self.tally(terms);
        let outer = self.all([any, !two]);
        if terms.len() < 2 { any } else { self.add(Expr::Inexact { inner: one, outer }) }
    }

    /// At least one of `terms` holds; exactly one does; at least two do. Halving keeps these small.
    fn tally(&mut self, terms: &[Term]) -> [Term; 3] {
        if terms.len() < 2 {
            let any = self.any(terms.iter().copied());
            return [any, any, Term::FALSE];
        }
        let (left, right) = terms.split_at(terms.len() / 2);
        let ([any_left, one_left, two_left], [any_right, one_right, two_right]) =
            (self.tally(left), self.tally(right));
        let sides = [[one_left, !any_right], [one_right, !any_left]].map(|side| self.all(side));
        let both = self.all([any_left, any_right]);
        [self.any([any_left, any_right]), self.any(sides), self.any([two_left, two_right, both])]
    }

    /// A term for a subschema that is read later, and the handle to [`Self::define`] it by.
    pub(crate) fn declare(&mut self) -> (Term, usize) {
        self.targets.push(Term::TRUE);
        (self.add(Expr::Reference(self.targets.len() - 1)), self.targets.len() - 1)
    }

    pub(crate) fn define(&mut self, handle: usize, target: Term) {
        self.targets[handle] = target;
    }

    /// Records the subschema to blame for errors about `term`, unless it has one.
    pub(crate) fn attribute(&mut self, term: Term, schema: &'a Value) {
        if term.index() != Term::TRUE.index() {
            self.origins[term.index()].get_or_insert(schema);
        }
    }

    /// Fails, with the subschema to blame, if references lead in a circle around one value.
    pub(crate) fn finish(self) -> Result<Formula<'a>, (Fault, Option<&'a Value>)> {
        let Self { exprs, origins, targets, .. } = self;
        let mut formula = Formula { truths: Vec::new(), exprs, origins, targets };
        let mut visits = vec![Visit::Unseen; formula.exprs.len()];
        formula.truths = (0..formula.exprs.len() as u32)
            .map(|index| formula.visit(Term(index << 2), &mut visits, 0).map(|(truth, _)| truth))
            .collect::<Result<_, _>>()?;
        Ok(formula)
    }
}

#[derive(Clone, Copy)]
enum Visit {
    Unseen,
    Open,
    Done { truth: Truth, height: usize },
}

/// A finished formula. Expressions about one value form an acyclic graph of bounded depth, so
/// they can be walked by recursion.
pub(crate) struct Formula<'a> {
    exprs: Vec<Expr<'a>>,
    origins: Vec<Option<&'a Value>>,
    targets: Vec<Term>,
    truths: Vec<Truth>,
}

impl<'a> Formula<'a> {
    /// Follows references, and picks the side of what is inexact.
    pub(crate) fn resolve(&self, mut term: Term) -> (Term, &Expr<'a>) {
        loop {
            term = match &self.exprs[term.index()] {
                Expr::Reference(handle) => term.part(self.targets[*handle]),
                Expr::Inexact { outer, .. } if term.is_negated() != term.is_generous() => {
                    term.part(*outer)
                }
                Expr::Inexact { inner, .. } => term.part(*inner),
                expr => return (term, expr),
            }
        }
    }

    pub(crate) fn truth(&self, term: Term) -> Truth {
        self.truths[term.index()].signed(term)
    }

    /// The first subschema that was read as `term`'s expression.
    pub(crate) fn origin(&self, term: Term) -> Option<&'a Value> {
        self.origins[term.index()]
    }

    fn visit(
        &self,
        term: Term,
        visits: &mut [Visit],
        depth: usize,
    ) -> Result<(Truth, usize), (Fault, Option<&'a Value>)> {
        let blame = |fault| (fault, self.origin(term));
        // One level of a schema is a few levels of expressions.
        let check = |levels: usize| check_depth(levels / 3).map_err(blame);
        match visits[term.index()] {
            Visit::Done { truth, height } => return Ok((truth.signed(term), height)),
            Visit::Open => {
                let reason = "it leads back to itself without going into a property or an item";
                return Err(blame(Fault::unsupported("$ref", reason)));
            }
            Visit::Unseen => visits[term.index()] = Visit::Open,
        }
        check(depth)?;

        let mut height = 0;
        let mut part = |part: Term| {
            let visited = self.visit(part, visits, depth + 1);
            let (truth, below) =
                visited.map_err(|(fault, origin)| (fault, origin.or(self.origin(term))))?;
            height = height.max(below + 1);
            Ok(truth)
        };
        let about = |kind: Kinds| Truth { always: !kind, never: Kinds::NONE };
        let truth = match &self.exprs[term.index()] {
            Expr::Is(kinds) => Truth { always: *kinds, never: !*kinds },
            Expr::All(terms) => {
                terms.iter().try_fold(Truth::TRUE, |all, &term| Ok(all.and(part(term)?)))?
            }
            Expr::Any(terms) => {
                let none =
                    terms.iter().try_fold(Truth::TRUE, |all, &term| Ok(all.and(part(!term)?)));
                none?.signed(Term::FALSE)
            }
            Expr::Reference(handle) => part(self.targets[*handle])?,
            Expr::Inexact { inner, outer } => {
                Truth { always: part(*inner)?.always, never: part(*outer)?.never }
            }
            Expr::Waived(_) => about(Kinds::NUMBER | Kinds::STRING | Kinds::ARRAY | Kinds::OBJECT),
            Expr::Number(_) => about(Kinds::NUMBER),
            Expr::String(_) => about(Kinds::STRING),
            Expr::Array(_) => about(Kinds::ARRAY),
            Expr::Object(_) => about(Kinds::OBJECT),
        };
        check(height)?;
        visits[term.index()] = Visit::Done { truth, height };
        Ok((truth.signed(term), height))
    }
}
