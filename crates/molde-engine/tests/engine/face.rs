//! What a program that embeds the engine relies on: the traits of its types, and no panic or hang.

use std::fmt::Debug;

use molde_engine::backend::{Backend, ContextError, Description, Span};
use molde_engine::*;
use serde_json::{Value, json};

use crate::support::scripted::Setup;
use crate::support::{PLAIN, TAGGED, body, vocabularies};

/// This holds if it compiles.
const _: () = {
    const fn is_shared<T: Debug + Send + Sync + 'static>() {}
    const fn is_data<T: Clone + Debug + Send + Sync + 'static>() {}
    is_shared::<(Engine, Events, Error, LoadError, RuleError)>();
    is_data::<(EngineOptions, Description, Request, Reply, Event, Counters, Canceller, RuleGuard)>(
    );
};

#[test]
fn an_extreme_request_gets_a_reply_or_a_rejection() {
    let rig = Setup { window: 600, ..Setup::fitted(TAGGED) }.start();
    let go = || Request::new("Go.");
    let deep = (0..200).fold(json!({}), |inner, _| json!({ "type": "object", "not": inner }));
    let tool = || Tool::new("t", "", json!({ "type": "object" }));
    let call = ToolUse::new("1", "t", deep.clone());
    let history = go()
        .with_message(Message::new(Role::Assistant, [Block::ToolUse(call.clone())]))
        .with_message(Message::tool_results([call.result("")]));
    let warm = Sampling::default().with_temperature(1.0);
    let budget = |budget_tokens| Thinking::Enabled { budget_tokens };
    for (request, rejected_field) in [
        (Request::default(), Some("messages")),
        (Request::default().with_message(Message::new(Role::User, [])), None),
        (Request::default().with_message(Message::assistant("")), None),
        (go().with_max_tokens(u32::MAX).with_confidence(true), None),
        (go().with_max_tokens(0).with_finish(true).with_confidence(true), None),
        (go().with_thinking(budget(0)), None),
        (go().with_thinking(budget(u32::MAX)), None),
        (go().with_tool(tool()).with_max_tool_calls(u32::MAX), Some("max_tool_calls")),
        (go().with_sampling(warm.with_temperature(f32::NAN)), Some("temperature")),
        (go().with_sampling(warm.with_temperature(f32::MAX).with_top_k(u32::MAX)), None),
        (go().with_sampling(warm.with_top_p(0.0).with_min_p(1.0).with_top_k(0)), None),
        (go().with_sampling(warm.with_min_p(f32::NAN)), Some("min_p")),
        (go().with_format(Format::new(deep.clone())), Some("output_config.format.schema")),
        (go().with_tool(Tool::new("t", "", deep.clone())), Some("tools.0")),
        (go().with_tool(tool().with_example(deep.clone())), Some("tools.0")),
        (history, Some("messages.1")),
    ] {
        let found = match rig.engine.create(&request) {
            Ok(_) => None,
            Err(Error::InvalidRequest { field, .. }) => Some(field),
            Err(error) => panic!("{request:?}: {error}"),
        };
        assert_eq!(found.as_deref(), rejected_field, "{request:?}");
    }
    let error = Request::from_json(&body("Go.", json!({ "metadata": deep }))).unwrap_err();
    assert!(error.to_string().contains("over 127 levels deep"), "{error}");
}

/// `serde_json` would hand the application the number 1 where the schema demands an object.
#[test]
fn a_value_that_the_parser_would_change_is_not_offered() {
    let rig = Setup::fitted(TAGGED).start();
    let schema = json!({ "type": "object", "properties": { "a": { "type": "object" } } });
    let said = r#"{"a": {"$serde_json::private::Number": "1"}}"#;
    let reply = rig.reply(&Request::new("Go.").with_format(Format::new(schema.clone())), said);
    assert_eq!(reply.text(), said);
    assert!(matches!(reply.parse::<Value>(), Err(Error::Deserialize(_))));

    let request = Request::new("Go.").with_tool(Tool::new("t", "", schema));
    let reply = rig.reply(&request, &crate::support::tagged_call("t", said));
    assert_eq!(reply.stop.reason, StopReason::SchemaEnforcementFailed);
}

struct Panicking(Description);

impl Backend for Panicking {
    fn describe(&self) -> Description {
        self.0.clone()
    }

    fn decode(&mut self, _: &[Span<'_>]) -> Result<(), ContextError> {
        panic!("this backend is meant to panic")
    }

    fn logits(&self, _: usize) -> Option<&[f32]> {
        None
    }

    fn fork(&mut self, _: usize, _: usize, _: usize) -> Result<(), ContextError> {
        Ok(())
    }
}

#[test]
fn a_faulty_backend_leaves_no_request_waiting() {
    let description = Description::new("faulty", vocabularies::fitted_to(PLAIN), 100);
    let options = EngineOptions::default().with_chat_template(PLAIN);
    let start = |description| Engine::with_backend(Panicking(description), options.clone());
    for useless in [description.clone().with_sequences(0), description.clone().with_batch(0)] {
        assert!(matches!(start(useless), Err(LoadError::Option { .. })));
    }
    let engine = start(description).unwrap();
    for events in [(); 3].map(|()| engine.stream(&Request::new("Go.")).unwrap()) {
        assert!(matches!(Reply::from_events(events), Err(Error::Failed(_))));
    }
    assert_eq!(engine.counters().failed, 3);
}
