//! 200 strict tools with 1,000 optional parameters, from the request to its first mask.
//!
//! No two tools have the same structure, so none finds another's schema in the cache.

use criterion::Criterion;
use molde::grammar::{Mask, Matcher};
use molde::{Engine, EngineOptions, Request, Tool, ToolChoice};
use molde_bench::workload::model_file;
use serde_json::json;

fn tool(number: usize) -> Tool {
    let schema = json!({
        "type": "object",
        "properties": {
            "id": { "type": "string", "description": "The record to act on." },
            format!("note_{number}"): { "type": "string", "maxLength": 100 + number },
            format!("limit_{number}"): { "type": "integer", "minimum": 1, "maximum": 10 + number },
            format!("mode_{number}"): { "enum": ["fast", "safe", format!("custom_{number}")] },
            format!("since_{number}"): { "type": "string", "format": "date" },
            format!("tags_{number}"): { "type": "array", "items": { "type": "string" } },
        },
        "required": ["id"],
        "additionalProperties": false,
    });
    Tool::new(format!("action_{number}"), format!("Carries out action {number}."), schema)
}

fn main() -> anyhow::Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("200 tools");
    let (model, defaults) = (model_file("smollm2-135m")?, EngineOptions::default());
    for (cache, schema_cache_bytes) in [("cold", 0), ("warm", defaults.schema_cache_bytes)] {
        let engine =
            Engine::load(&model, defaults.clone().with_schema_cache_bytes(schema_cache_bytes))?;
        let mut mask = Mask::new(engine.vocabulary());
        for (choice, tool_choice) in [("auto", ToolChoice::Auto), ("any", ToolChoice::Any)] {
            let mut request = Request::new("Archive record 7.").with_tool_choice(tool_choice);
            request.tools.extend((0..200).map(tool));
            group.bench_function(format!("{choice}, {cache}"), |bencher| {
                bencher.iter(|| {
                    if schema_cache_bytes == 0 {
                        engine.vocabulary().clear_cache();
                    }
                    let grammar = engine.grammar(&request).unwrap();
                    Matcher::new(&grammar, engine.vocabulary()).fill_mask(&mut mask).unwrap();
                });
            });
        }
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
