use std::collections::HashSet;
use std::io::Read;

use serde_json::json;

use crate::support::{Scratch, assert_valid, example, parse};

#[test]
fn every_line_is_valid() {
    let scratch = Scratch::new();
    for schema in [
        parse(&example("contact.json")),
        json!({}),
        json!({"type": "array", "items": {"$ref": "#"}}),
        json!({"oneOf": [{"type": "integer", "multipleOf": 2}, {"type": "integer", "multipleOf": 3}]}),
    ] {
        let printed = scratch.pipe(schema.to_string(), "sample -s - -n 50 --seed 1").success();
        assert_eq!(printed.lines().count(), 50, "{schema}");
        assert!(printed.lines().collect::<HashSet<_>>().len() > 2, "{printed}");
        printed.lines().for_each(|line| assert_valid(&schema, &parse(line)));
    }
}

#[test]
fn a_seed_repeats() {
    let scratch = Scratch::new();
    scratch.write("s.json", example("contact.json"));
    let draw = |seed: u32| scratch.run(&format!("sample -s s.json -n 5 --seed {seed}")).success();
    assert_eq!(draw(1), draw(1));
    assert!(draw(2).lines().all(|line| !draw(1).contains(line)));
}

#[test]
fn keys_come_in_the_order_asked_for() {
    let scratch = Scratch::new();
    let properties = json!({"a": {"const": 1}, "b": {"const": 2}});
    let schema = json!({"type": "object", "properties": properties, "required": ["b"], "minProperties": 2, "additionalProperties": false});
    let (ab, ba) = (r#"{"a": 1, "b": 2}"#, r#"{"b": 2, "a": 1}"#);
    for (order, expected) in
        [("declared", &[ab, ba][..]), ("required-first", &[ba]), ("any", &[ab, ba])]
    {
        let printed = scratch
            .pipe(schema.to_string(), &format!("sample -s - -n 30 --seed 1 --key-order {order}"))
            .success();
        assert_eq!(
            printed.lines().collect::<HashSet<_>>(),
            expected.iter().copied().collect(),
            "{order}"
        );
    }
}

#[test]
fn a_reader_that_has_had_enough_is_no_error() {
    let scratch = Scratch::new();
    let mut child =
        scratch.write("s.json", "{}").command("sample -s s.json -n 1000000000").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
