//! The arguments that bring labelled examples, or what was learnt from them before.

use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use molde::learn::{Example, Fit, Study};
use molde::{Engine, Request};
use molde_batch::{FitFile, Input, Labelled, Template};

use crate::failure::{Failure, Result, note};

#[derive(Args)]
#[command(next_help_heading = "Learning")]
pub struct LearnArgs {
    /// Labelled records to learn from: JSON Lines with `expected`, or a table with a column for each field
    #[arg(long, value_name = "FILE", conflicts_with = "plain")]
    pub examples: Option<PathBuf>,

    /// The column that holds a field's labels, if it has another name; may be repeated
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = renaming)]
    label: Vec<(String, String)>,

    /// Save what was learnt, for --fit. The file holds text from the examples
    #[arg(long, value_name = "FILE", requires = "examples")]
    save_fit: Option<PathBuf>,

    /// Use what --save-fit has saved, in place of examples
    #[arg(long, value_name = "FILE", conflicts_with_all = ["examples", "plain"])]
    pub fit: Option<PathBuf>,
}

/// All that can be read and checked with no model.
pub struct Material {
    pub examples: Option<Labelled>,
    saved: Option<Fit>,
    file: Option<FitFile>,
    template: Vec<String>,
}

/// What has been learnt, if anything.
pub struct Learnt {
    pub study: Option<Study>,
    pub fit: Option<Fit>,
}

impl LearnArgs {
    pub fn read_labelled(&self, input: &Input, task: &Request) -> Result<Labelled> {
        let format =
            task.format.as_ref().ok_or_else(|| Failure::BadInput("give a schema".into()))?;
        let (labelled, path) = (input.read_labelled(format, &self.label)?, input.path.display());
        if labelled.unlabelled() > 0 {
            note(&format!(
                "{path}: {} records have no label, and are passed over",
                labelled.unlabelled()
            ));
        }
        if let fields @ [_, ..] = &labelled.unlabelled_fields()[..] {
            note(&format!("{path}: there are no labels for {}", fields.join(", ")));
        }
        Ok(labelled)
    }

    /// `input` says how to read the examples, and `template` is that of the prompts, if they have one.
    pub fn material(
        &self,
        task: &Request,
        template: Option<&Template>,
        input: impl Fn(&Path) -> Input,
    ) -> Result<Material> {
        let file = self.save_fit.as_ref().map(FitFile::new).transpose()?;
        let examples = self.examples.as_deref().map(|it| self.read_labelled(&input(it), task));
        let examples = examples.transpose()?;
        if let Some(count) =
            examples.iter().map(|it| it.examples().len()).find(|&it| it > Example::MOST)
        {
            let most = Example::MOST;
            return Err(Failure::BadInput(format!(
                "there are {count} examples; give at most {most}"
            )));
        }
        let template = template.map(|it| it.literals().to_vec()).unwrap_or_default();
        let saved = self.fit.as_deref().map(|path| load(path, task, &template)).transpose()?;
        Ok(Material { examples, saved, file, template })
    }
}

impl Material {
    pub fn learn(&mut self, engine: &Engine, task: &Request) -> Result<Learnt> {
        let Some(labelled) = &self.examples else {
            self.saved.iter().try_for_each(|fit| engine.check_fit(fit))?;
            return Ok(Learnt { study: None, fit: self.saved.take() });
        };
        let examples = Vec::from_iter(labelled.examples().cloned());
        let bar = progress("Reading the examples", examples.len());
        let study = engine.study(task, examples, |done, total| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        })?;
        let fit = study.fit().with_template(self.template.clone());
        Ok(Learnt { study: Some(study), fit: Some(fit) })
    }

    /// Only if that was asked for.
    pub fn save(&self, learnt: &Learnt) -> Result {
        Ok(self.file.iter().zip(&learnt.fit).try_for_each(|(file, fit)| file.save(fit))?)
    }
}

impl Learnt {
    pub fn apply(&self, task: Request) -> Result<Request> {
        Ok(self.fit.iter().try_fold(task, |task, fit| task.with_fit(fit.clone()))?)
    }
}

/// Announces some work, with a bar on a terminal.
pub fn progress(work: &str, total: usize) -> ProgressBar {
    note(&format!("{work} ({total})"));
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    let bar = ProgressBar::new(total as u64).with_finish(ProgressFinish::AndClear);
    bar.with_style(style.expect("the layout is a valid template"))
}

fn load(path: &Path, task: &Request, template: &[String]) -> Result<Fit> {
    let fit = FitFile::load(path)?;
    let refuse = |reason| Failure::BadInput(format!("{}: {reason}", path.display()));
    let words = |literals: &[String]| literals.concat();
    if !template.is_empty() && words(fit.template()) != words(template) {
        return Err(refuse(format!(
            "it was made for another --prompt: {:?}",
            fit.template().join("{…}")
        )));
    }
    match task.clone().with_fit(fit.clone()) {
        Err(molde::Error::InvalidRequest { reason, .. }) => Err(refuse(reason)),
        result => Ok(result.map(|_| fit)?),
    }
}

fn renaming(text: &str) -> std::result::Result<(String, String), String> {
    let (field, column) = text.split_once('=').ok_or("write it as FIELD=COLUMN")?;
    Ok((field.trim().to_owned(), column.trim().to_owned()))
}
