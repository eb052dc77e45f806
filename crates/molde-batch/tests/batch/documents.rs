//! Long documents, read in parts.

use molde_engine::{Engine, Format};
use serde_json::{Value, json};

use crate::support::{QUOTING, Setup, WINDOW, engine};

/// A paragraph for each fact, with prose around it.
fn document(facts: &[&str]) -> String {
    let paragraph =
        |fact: &&str| format!("Déjà vu.  \r\nNothing is new here. {fact}. That is all.");
    Vec::from_iter(facts.iter().map(paragraph)).join("\r\n\r\n")
}

/// Finds the words that begin `#`, and the first number after a `$`.
fn reader() -> Engine {
    engine(|text| {
        let after = |mark: char| text.split([' ', '.']).filter_map(move |it| it.strip_prefix(mark));
        let tags = Vec::from_iter(after('#').map(|it| json!(it).to_string())).join(", ");
        Some(format!(r#"{{"tags": [{tags}], "total": {}}}"#, after('$').next().unwrap_or("null")))
    })
}

fn setup(text: &str, tags: Value) -> Setup {
    let mut setup = Setup::new("t.jsonl", json!({ "text": text }).to_string());
    let properties = json!({ "tags": tags, "total": { "type": ["integer", "null"] } });
    setup.request.format =
        Some(Format::new(json!({ "properties": properties, "required": ["tags", "total"] })));
    setup
}

fn split(setup: &Setup, characters: usize) -> Value {
    let job = setup.open().unwrap().with_split(characters.try_into().unwrap()).unwrap();
    job.run(&reader(), |_| {}).unwrap();
    setup.lines().remove(0)
}

#[test]
fn items_are_joined_without_those_of_the_overlap_and_sources_are_in_the_whole() {
    let mut tags = Vec::from_iter((0..120).map(|number| format!("t{number}x")));
    tags[50] = tags[3].clone();
    let facts = Vec::from_iter(tags.iter().map(|tag| format!("See #{tag}")));
    let text = document(&Vec::from_iter(facts.iter().map(String::as_str)));
    let setup = setup(&text, json!({ "items": { "type": "string", "x-quote": true } }));
    assert!(text.len() > WINDOW && setup.run(&QUOTING).unwrap().too_long == 1);
    assert!(setup.lines()[0]["error"].as_str().unwrap().contains("--split"));

    for characters in [150, 400, 1000] {
        let line = split(&setup, characters);
        assert_eq!(line["value"], json!({ "tags": tags, "total": null }), "{characters}");
        assert!(line["parts"].as_u64() > Some(5) && line.get("confidence").is_none());
        let sources = line["sources"].as_array().unwrap();
        for source in sources {
            let [start, end] = ["start", "end"].map(|it| source[it].as_u64().unwrap() as usize);
            let quoted = String::from_iter(text.chars().take(end).skip(start));
            assert_eq!(
                line["value"].pointer(source["pointer"].as_str().unwrap()).unwrap(),
                &quoted
            );
        }
        assert_eq!(sources.len(), tags.len());
    }
}

#[test]
fn a_scalar_takes_its_best_supported_value_and_the_others_are_reported() {
    let setup = setup(&document(&["Hello", "It is $7", "It is $40", "Bye", "Yes, $40"]), json!({}));
    let line = split(&setup, 70);
    assert_eq!(line["value"]["total"], 40);
    assert_eq!(line["conflicts"], json!([{ "pointer": "/total", "others": [7] }]));
}

#[test]
fn a_merged_value_is_checked_against_the_schema() {
    let text = document(&["See #a", "See #b", "See #a", "See #c"]);
    let unique = split(&setup(&text, json!({ "uniqueItems": true })), 70);
    assert_eq!(unique["value"]["tags"], json!(["a", "b", "c"]));

    let short = split(&setup(&text, json!({ "maxItems": 3 })), 70);
    assert!(short.get("value").is_none(), "{short}");
    assert!(short["error"].as_str().unwrap().contains("break the schema at #/tags"), "{short}");
}

#[test]
fn a_part_that_was_cut_is_named_and_left_out() {
    let text = document(&["It is $4", "See #aaaaaaaaaaaaaaaaaaaa", "Bye"]);
    let mut setup = setup(&text, json!({}));
    setup.request.max_tokens = Some(30);
    let line = split(&setup, 80);
    assert_eq!(line["value"], json!({ "tags": [], "total": 4 }));
    assert_eq!([&line["stop_reason"], &line["finished"]["cut_short"][0]], ["max_tokens", ""]);
    let [start, end] = ["start", "end"].map(|it| line["missed"][0][it].as_u64().unwrap() as usize);
    assert!(String::from_iter(text.chars().take(end).skip(start)).contains("See #aaaa"), "{line}");
    setup.request.max_tokens = Some(99);
    assert_eq!(split(&setup, 80)["value"]["tags"], json!(["aaaaaaaaaaaaaaaaaaaa"]));
}
