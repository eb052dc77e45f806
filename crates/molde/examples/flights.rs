//! An offline agent: a strict tool, a business rule that fails, and a formatted summary.
//!
//! The schema guarantees the form of each call. Whether it makes sense is for the tool to say.
//!
//! `cargo run --example flights [MODEL]`

use molde::{Engine, EngineOptions, Format, Message, Request, Tool, ToolChoice};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
struct Search {
    city: String,
    #[schemars(range(min = 1, max = 6))]
    passengers: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Summary {
    city: String,
    flight: String,
    total_euros: u32,
}

fn search_flights(Search { city, passengers }: &Search) -> Result<String, String> {
    match city.as_str() {
        "Lisbon" => Ok(format!("Flight TP1351 to Lisbon, {} euros in total.", 140 * passengers)),
        _ => Err(format!("{city} has no airport. Search again with the city Lisbon.")),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = std::env::args().nth(1).unwrap_or_else(|| "smollm2-360m".to_owned());
    let engine = Engine::load(molde::store().fetch(&model, |_| {})?, EngineOptions::default())?;

    let mut request = Request::new("Find a flight to Sintra for 2 passengers.")
        .with_tool(Tool::of::<Search>("search_flights", "Finds a flight to a city."))
        .with_format(Format::of::<Summary>())
        // A larger model can be left to decide, with `Auto`. One this small is told when to call.
        .with_tool_choice(ToolChoice::Any)
        .with_max_tool_calls(1)
        .with_max_tokens(200);
    for _ in 0..5 {
        let reply = engine.create(&request)?;
        let Some(call) = reply.tool_calls().next() else {
            let Summary { city, flight, total_euros } = reply.parse()?;
            println!("Summary: {flight} to {city} for {total_euros} euros");
            return Ok(());
        };
        let search = call.parse()?;
        let outcome = search_flights(&search);
        println!("{search:?} -> {outcome:?}");
        let result = match outcome {
            Ok(flight) => {
                request.tool_choice = ToolChoice::None;
                call.result(flight)
            }
            Err(reason) => call.error(reason),
        };
        request.messages.extend([reply.into(), Message::tool_results([result])]);
    }
    Err("the model found no flight in five turns".into())
}
