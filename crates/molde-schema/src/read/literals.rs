//! `enum` and `const`. An array or object literal is spelled out as the rules that only it meets.

use serde_json::Value;

use super::{Read, Reader, number};
use crate::formula::{ArrayAtom, Expr, Keys, Kinds, NumberAtom, ObjectAtom, StringAtom, Term};

impl<'a> Reader<'a, '_> {
    /// The value equals one of `literals`.
    pub(super) fn literals(&mut self, literals: &'a [Value]) -> Read<'a, Term> {
        let (mut kinds, mut numbers, mut strings) = (Kinds::NONE, Vec::new(), Vec::new());
        let mut options = Vec::new();
        for literal in literals {
            self.budget.spend(1).map_err(|fault| (fault, literal))?;
            match literal {
                Value::Null => kinds = kinds | Kinds::NULL,
                Value::Bool(true) => kinds = kinds | Kinds::TRUE,
                Value::Bool(false) => kinds = kinds | Kinds::FALSE,
                Value::Number(_) => numbers.push(number(literal).map_err(|f| (f, literal))?),
                Value::String(text) => strings.push(text.as_str()),
                Value::Array(items) => options.push(self.nested(literal, |r| r.array(items))?),
                Value::Object(members) => {
                    options.push(self.nested(literal, |r| r.object(members))?)
                }
            }
        }

        let mut scalars = Vec::new();
        if !numbers.is_empty() {
            kinds = kinds | Kinds::NUMBER;
            scalars.push(self.add(Expr::Number(NumberAtom::Among(sorted(numbers)))));
        }
        if !strings.is_empty() {
            kinds = kinds | Kinds::STRING;
            scalars.push(self.add(Expr::String(StringAtom::Among(sorted(strings)))));
        }
        scalars.push(self.add(Expr::Is(kinds)));
        options.push(self.formula.all(scalars));
        Ok(self.formula.any(options))
    }

    fn array(&mut self, items: &'a [Value]) -> Read<'a, Term> {
        let length = items.len() as u32;
        let mut atoms = vec![ArrayAtom::MinItems(length), ArrayAtom::MaxItems(length)];
        for (item, index) in items.iter().zip(0..) {
            atoms
                .push(ArrayAtom::Item { index, value: self.literals(std::slice::from_ref(item))? });
        }
        Ok(self.of_kind(Kinds::ARRAY, atoms.into_iter().map(Expr::Array)))
    }

    fn object(&mut self, members: &'a serde_json::Map<String, Value>) -> Read<'a, Term> {
        let except = sorted(members.keys().map(String::as_str).collect());
        let others = Keys { matching: Term::TRUE, except };
        let mut atoms = vec![ObjectAtom::Members { keys: others, value: Term::FALSE }];
        for (name, member) in members {
            let value = self.literals(std::slice::from_ref(member))?;
            atoms.extend([ObjectAtom::Member { name, value }, ObjectAtom::Has(name)]);
        }
        Ok(self.of_kind(Kinds::OBJECT, atoms.into_iter().map(Expr::Object)))
    }

    fn of_kind(&mut self, kind: Kinds, atoms: impl Iterator<Item = Expr<'a>>) -> Term {
        let terms: Vec<_> =
            [Expr::Is(kind)].into_iter().chain(atoms).map(|e| self.add(e)).collect();
        self.formula.all(terms)
    }
}

pub(super) fn sorted<T: Ord>(mut members: Vec<T>) -> std::rc::Rc<[T]> {
    members.sort_unstable();
    members.dedup();
    members.into()
}
