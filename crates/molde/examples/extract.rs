//! Typed extraction: a Rust type goes in, and a value of it comes out.
//!
//! `cargo run --example extract [MODEL]`

use molde::{Engine, EngineOptions};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Contact {
    name: String,
    #[schemars(email)]
    email: String,
    plan: Plan,
    demo_requested: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Plan {
    Free,
    Pro,
    Enterprise,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = std::env::args().nth(1).unwrap_or_else(|| "smollm2-360m".to_owned());
    let engine = Engine::load(molde::store().fetch(&model, |_| {})?, EngineOptions::default())?;

    let Contact { name, email, plan, demo_requested } = engine
        .parse("John Smith (john@example.com) wants the Enterprise plan and asked for a demo.")?;
    println!("{name} <{email}>, plan: {plan:?}, demo requested: {demo_requested}");
    Ok(())
}
