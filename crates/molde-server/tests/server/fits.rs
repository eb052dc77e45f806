//! A server answers with a fit exactly where the request is what that was made for.

use molde_engine::learn::Example;
use molde_engine::{Engine, EngineOptions, Format, Request};
use molde_server::Options;
use serde_json::{Value, json};

use crate::support::client::{CHAT, MESSAGES, json_of};
use crate::support::model::Noise;
use crate::support::*;
use crate::{body, output_config};

#[test]
fn a_fit_serves_the_requests_that_match_it() {
    let (schema, settings) =
        (json!({ "type": "string", "minLength": 1, "maxLength": 9 }), EngineOptions::default());
    let engine = Engine::with_backend(Noise::new(&settings, Default::default()), settings.clone());
    let task = Request::default().with_format(Format::new(schema.clone()));
    let study =
        engine.unwrap().study(&task, vec![Example::new("To Rome", json!("Rome"))], |_, _| {});
    let mut options = Options::default();
    options.fits.push(study.unwrap().fit().into());
    let server = start(settings, options);

    let format = json!({ "type": "json_schema", "json_schema": { "name": "a", "schema": schema } });
    let chat = json_of(server.client.post(CHAT, body(json!({ "response_format": format }))));
    assert!(chat["choices"][0]["sources"].is_array(), "{chat}");
    for (mut fields, is_fitted) in
        [(json!({}), true), (json!({ "system": "Hi" }), false), (json!({ "plain": true }), false)]
    {
        fields["output_config"] = output_config(&schema);
        let reply: Value = json_of(server.client.post(MESSAGES, body(fields)));
        assert_eq!(
            (reply["type"] == "message", reply["sources"].is_array()),
            (true, is_fitted),
            "{reply}"
        );
    }
}
