//! `molde templates`: what molde makes of chat templates, with no model.

use std::path::PathBuf;

use clap::Args;
use molde::{CallSupport, TemplateProfile, ThinkingSupport};

use crate::failure::{Result, note};
use crate::input::Text;
use crate::table;

#[derive(Args)]
pub struct Templates {
    /// Jinja chat templates
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Templates {
    pub fn run(self) -> Result {
        let mut rows = vec![["TEMPLATE", "CALLS", "THINKING", "HEADER"].map(String::from)];
        let (mut native, mut with_syntax) = (0, 0);
        for file in &self.files {
            let name = file.file_stem().unwrap_or_default().display().to_string();
            let profile = match TemplateProfile::of(&Text::read(file)?.content) {
                Ok(profile) => profile,
                Err(error) => {
                    note(&format!("warning: {}: {error}", file.display()));
                    rows.push([&name, "refused", "", ""].map(String::from));
                    continue;
                }
            };
            native += usize::from(matches!(profile.calls, CallSupport::Native(_)));
            with_syntax += usize::from(profile.calls != CallSupport::None);
            let calls = match profile.calls {
                CallSupport::Native(syntax) => syntax,
                CallSupport::Unknown => "taught; its own syntax is unknown",
                CallSupport::None => "taught",
            };
            let thinking = match profile.thinking {
                ThinkingSupport::Sure(open) => open.trim().to_owned(),
                ThinkingSupport::Possible(open) => format!("may open {}", open.trim()),
                ThinkingSupport::None => String::new(),
            };
            rows.push(
                [&name, calls, &thinking, profile.header.trim()]
                    .map(|it| it.escape_debug().to_string()),
            );
        }
        table::print(&rows)?;
        note(&format!("{native} of the {with_syntax} with a syntax for tools are native"));
        Ok(())
    }
}
