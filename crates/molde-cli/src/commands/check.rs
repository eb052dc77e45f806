//! `molde check`: whether a schema can be enforced, here or by the hosted API.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use molde_schema::hosted::{self, Role, Violation};
use molde_schema::{KeyOrder, Schema};
use serde_json::Value;

use crate::constraint::Constraint;
use crate::failure::{Failure, Result, note};
use crate::schema::{SchemaArgs, SchemaFile};

#[derive(Args)]
pub struct Check {
    /// The JSON Schema, as --schema takes it, or `-` for standard input
    #[arg(group = "constraint")]
    file: Option<PathBuf>,

    #[command(flatten)]
    constraint: Constraint,

    /// Also require what the hosted API requires: its subset of JSON Schema, and its limits
    #[arg(long)]
    hosted: bool,

    /// Check it as a strict tool's input schema, not as an output format
    #[arg(long, requires = "hosted")]
    tool: bool,

    /// Print the schema as the SDK rewrites it, with unsupported constraints in its descriptions
    #[arg(long, requires = "hosted")]
    fix: bool,

    #[command(flatten)]
    style: SchemaArgs,
}

impl Check {
    pub fn run(self) -> Result {
        let mut file =
            self.file.as_deref().map_or_else(|| self.constraint.read(), SchemaFile::read)?;
        let mut options = self.style.options();
        let in_file = |violation| outside_subset(&violation, Some(&file));
        if self.hosted {
            options.style.key_order = KeyOrder::RequiredFirst;
            options.draft.get_or_insert_default();
        }
        if self.fix {
            let fixed = hosted::transform(&file.value).map_err(in_file)?;
            writeln!(io::stdout(), "{fixed:#}")?;
            self.check_hosted(&fixed, |violation| outside_subset(&violation, None))?;
            let compiled = Schema::compile_with(&fixed, &options);
            return compiled.map(drop).map_err(|error| Failure::BadInput(error.to_string()));
        }
        if self.hosted {
            self.check_hosted(&file.value, in_file)?;
        }
        for assumption in file.compile(&mut options)?.assumptions() {
            note(&format!("assumed: {assumption}"));
        }
        Ok(writeln!(io::stdout(), "ok")?)
    }

    fn check_hosted(&self, schema: &Value, explain: impl Fn(Violation) -> Failure) -> Result {
        let role = if self.tool { Role::Tool } else { Role::Format };
        let counts = hosted::check(schema, role).map_err(explain)?;
        hosted::check_limits(usize::from(self.tool), counts)
            .map_err(|error| Failure::BadInput(error.to_string()))
    }
}

/// `file` is `None` for the rewritten schema, whose places are not those of the file.
fn outside_subset(Violation { at, reason, .. }: &Violation, file: Option<&SchemaFile>) -> Failure {
    Failure::BadInput(match file {
        Some(file) => format!("#{at}: {reason}\n{}", file.show_path(at)),
        None => format!("the hosted API would reject the rewritten schema too: #{at}: {reason}"),
    })
}
