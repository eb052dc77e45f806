//! Changes to an input that keep it JSON. Changes to bytes alone would seldom get past the parser.

use fastrand::Rng;
use serde_json::Value;

use crate::parse;

/// Changes the first `size` bytes of a buffer into at most so many, and gives their number.
pub type ByteMutator = fn(&mut [u8], usize, usize) -> usize;

const EDGES: &str = r##"[null, true, false, 0, 1, 2, 3, -1, 0.5, 1.0, 0.1, 1e-7, 32, 255, 65536, 2147483648,
    4294967295, 4294967296, 9007199254740993, 18446744073709551615, 1e308, "", "a", "b", "#", "é🦀",
    "\u0000", [], {}, [[]], [{}], {"a": 1}, ["a", "b"]]"##;

/// Changes one value, key or member. One time in ten, it changes bytes instead.
pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32, bytes: ByteMutator) -> usize {
    let random = &mut Rng::with_seed(seed.into());
    let Some(mut root) = parse(&data[..size]).filter(|_| random.u8(..10) > 0) else {
        return bytes(data, size, most);
    };
    let mutated = |text: &str| {
        let mut buffer = [text.as_bytes(), &[0; 16]].concat();
        let length = bytes(&mut buffer, text.len(), text.len() + 16);
        String::from_utf8_lossy(&buffer[..length]).into_owned()
    };
    let donor = root.clone();
    let node = any_node(&mut root, random);
    match (random.u8(..6), &mut *node) {
        (0, _) => {
            let mut edges = parse(EDGES.as_bytes()).unwrap();
            *node = random.choice(edges.as_array_mut().unwrap()).unwrap().take();
        }
        (1, _) => copy_part(&donor, node, random),
        (_, Value::String(text)) => *text = mutated(text),
        (_, Value::Number(number)) => {
            *number = mutated(&number.to_string()).parse().unwrap_or(random.u8(..5).into());
        }
        (_, Value::Bool(flag)) => *flag = !*flag,
        (2 | 3, Value::Array(items)) if !items.is_empty() => {
            items.remove(random.usize(..items.len()));
        }
        (choice @ 2..5, Value::Object(members)) if !members.is_empty() => {
            let key = random.choice(members.keys()).unwrap().clone();
            let value = members.shift_remove(&key).filter(|_| choice == 2);
            members.extend(value.map(|value| (mutated(&key), value)));
        }
        _ => copy_part(&donor, node, random),
    }
    write(&root, &mut data[..most]).unwrap_or_else(|| bytes(data, size, most))
}

/// Writes `input` with a part of `donor` in it, and gives its length.
pub fn graft(input: &[u8], donor: &[u8], out: &mut [u8], seed: u32) -> usize {
    let random = &mut Rng::with_seed(seed.into());
    let (Some(mut root), Some(donor)) = (parse(input), parse(donor)) else { return 0 };
    copy_part(&donor, any_node(&mut root, random), random);
    write(&root, out).unwrap_or(0)
}

/// Adds a member or an item to a container, or else replaces the value.
fn copy_part(donor: &Value, node: &mut Value, random: &mut Rng) {
    let parts = parts(donor);
    let (key, part) = parts[random.usize(..parts.len())];
    match (node, key) {
        (Value::Object(members), Some(key)) => _ = members.insert(key.to_owned(), part.clone()),
        (Value::Array(items), _) => items.insert(random.usize(..=items.len()), part.clone()),
        (node, _) => *node = part.clone(),
    }
}

/// Every value in `root`, with its key if it is a member.
fn parts(root: &Value) -> Vec<(Option<&str>, &Value)> {
    let (mut parts, mut next) = (vec![(None, root)], 0);
    while let Some(&(_, value)) = parts.get(next) {
        parts.extend(value.as_array().into_iter().flatten().map(|item| (None, item)));
        let members = value.as_object().into_iter().flatten();
        parts.extend(members.map(|(key, member)| (Some(key.as_str()), member)));
        next += 1;
    }
    parts
}

fn any_node<'v>(root: &'v mut Value, random: &mut Rng) -> &'v mut Value {
    let (mut skipped, mut open) = (random.usize(..parts(root).len()), vec![root]);
    loop {
        match open.pop().unwrap() {
            node if skipped == 0 => return node,
            Value::Array(items) => open.extend(items),
            Value::Object(members) => open.extend(members.values_mut()),
            _ => {}
        }
        skipped -= 1;
    }
}

fn write(value: &Value, out: &mut [u8]) -> Option<usize> {
    let text = value.to_string();
    out.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    Some(text.len())
}
