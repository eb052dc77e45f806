//! Removes whatever has no value, so that every rule that is left can be finished.

use super::uniqueness;
use crate::budget::Budget;
use crate::error::Fault;
use crate::shape::{Shape, ShapeId};
use crate::{Limits, Style, UndeclaredKeys};

/// A fault, and the shape to blame.
pub(super) type Blame = (Fault, ShapeId);

pub(super) fn settle(shapes: &mut [Shape], style: Style, budget: &mut Budget) -> Result<(), Blame> {
    loop {
        let has_values = inhabited(shapes, budget)?;
        if !has_values[ShapeId::ROOT.index()] {
            return Err((Fault::Unsatisfiable, innermost_cause(shapes, &has_values)));
        }
        for (shape, id) in shapes.iter_mut().zip(0..) {
            prune(shape, &has_values, budget).map_err(|fault| (fault, ShapeId(id)))?;
        }
        if style.undeclared_keys == UndeclaredKeys::WhereAsked {
            close_objects(shapes, budget)?;
        }
        // An array may need more different items than there are, and that empties more shapes.
        if uniqueness::all_arrays_can_fill(shapes)? {
            return check_nesting(shapes, budget);
        }
    }
}

/// Which shapes have a finite value: a least fixed point, so endless recursion has none.
fn inhabited(shapes: &[Shape], budget: &mut Budget) -> Result<Vec<bool>, Blame> {
    let mut has_values: Vec<bool> = shapes.iter().map(Shape::has_scalars).collect();
    let mut is_growing = true;
    while std::mem::take(&mut is_growing) {
        // Inner shapes mostly come later, so going backwards settles nearly all in one round.
        for (index, shape) in shapes.iter().enumerate().rev() {
            let blame = |fault| (fault, ShapeId(index as u32));
            if !has_values[index] && has_container(shape, &has_values, budget).map_err(blame)? {
                has_values[index] = true;
                is_growing = true;
            }
        }
    }
    Ok(has_values)
}

/// Refuses a schema whose every value nests too deeply to be parsed.
fn check_nesting(shapes: &[Shape], budget: &mut Budget) -> Result<(), Blame> {
    let blame = |fault| (fault, ShapeId::ROOT);
    // A shallowest value meets no shape twice on its way down.
    if shapes.len() <= Limits::NESTING {
        return Ok(());
    }
    let mut fits: Vec<bool> = shapes.iter().map(Shape::has_scalars).collect();
    for _ in 0..Limits::NESTING {
        if fits[ShapeId::ROOT.index()] || has_container(&shapes[0], &fits, budget).map_err(blame)? {
            return Ok(());
        }
        let fits_deeper = |(shape, &fit): (&Shape, &bool)| {
            if fit { Ok(true) } else { has_container(shape, &fits, budget) }
        };
        fits =
            shapes.iter().zip(&fits).map(fits_deeper).collect::<Result<_, _>>().map_err(blame)?;
    }
    let reason = format!("every value nests more than {} levels deep", Limits::NESTING);
    Err(blame(Fault::TooComplex(reason)))
}

fn has_container(shape: &Shape, has_values: &[bool], budget: &mut Budget) -> Result<bool, Fault> {
    let has_values = |shape: ShapeId| has_values[shape.index()];
    budget.spend(1 + 4 * (shape.arrays.len() + shape.objects.len()))?;
    for rule in &shape.arrays {
        if rule.min == 0 || rule.clone().settle(has_values, budget)? {
            return Ok(true);
        }
    }
    Ok(shape.objects.iter().any(|rule| rule.is_possible(has_values)))
}

fn prune(shape: &mut Shape, has_values: &[bool], budget: &mut Budget) -> Result<(), Fault> {
    let has_values = |shape: ShapeId| has_values[shape.index()];
    budget.spend(1)?;
    for index in (0..shape.arrays.len()).rev() {
        if !shape.arrays[index].settle(has_values, budget)? {
            shape.arrays.remove(index);
        }
    }
    shape.objects.retain_mut(|rule| rule.settle(has_values));
    Ok(())
}

/// Leaves out undeclared keys. Where an object needs keys beyond its required ones, those that
/// are left may all recurse without end, and such a rule gets its keys back.
fn close_objects(shapes: &mut [Shape], budget: &mut Budget) -> Result<(), Blame> {
    let mut originals = Vec::new();
    for (index, shape) in shapes.iter_mut().enumerate() {
        if shape.objects.iter().any(|rule| rule.min > 0 || rule.duties != 0) {
            originals.push((index, shape.objects.clone()));
        }
        shape.objects.iter_mut().for_each(|rule| rule.close());
    }
    if !originals.is_empty() {
        let has_values = inhabited(shapes, budget)?;
        for (index, objects) in originals {
            for (rule, original) in shapes[index].objects.iter_mut().zip(objects) {
                if !rule.is_possible(|shape| has_values[shape.index()]) {
                    *rule = original;
                }
            }
        }
    }
    Ok(())
}

/// Follows required parts that have no value, for as long as there is only one suspect rule.
fn innermost_cause(shapes: &[Shape], has_values: &[bool]) -> ShapeId {
    let is_empty = |shape: &ShapeId| !has_values[shape.index()];
    let mut is_visited = vec![false; shapes.len()];
    let mut cause = ShapeId::ROOT;
    loop {
        is_visited[cause.index()] = true;
        let shape = &shapes[cause.index()];
        let inner = match (shape.arrays.as_slice(), shape.objects.as_slice()) {
            ([rule], []) => {
                let needed = rule.slots.iter().take(rule.min as usize);
                needed.filter_map(|slot| Some(slot.first()?.shape)).find(is_empty)
            }
            ([], [rule]) => rule.required_shapes().flatten().find(is_empty),
            _ => None,
        };
        match inner {
            Some(inner) if !is_visited[inner.index()] => cause = inner,
            _ => return cause,
        }
    }
}
