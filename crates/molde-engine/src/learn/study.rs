//! Reads each example once, and makes fits from what the model showed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use molde_grammar::Matcher;
use molde_schema::Whitespace;
use serde_json::{Value, json};

use super::example::Example;
use super::field::Field;
use super::fit::{Fit, digest};
use super::label::LabelChecker;
use super::lesson::Lesson;
use super::readout::Readout;
use super::script::Script;
use super::shots::{self, Candidate};
use super::sight::{PRESENT, Sight, field_name};
use super::task::quoting;
use super::trial::Trial;
use super::words::Words;
use crate::{Engine, Error, Format, Message, Request};

/// Cross-validation leaves out one of so many parts at a time.
const FOLDS: usize = 5;

/// A lesson ends at its last label. This is for a model that runs away before then.
const MOST_TOKENS: u32 = 1024;

/// Examples that the model has read. Fits of all or some of them then take no model.
pub struct Study {
    /// A fit with only its shots.
    base: Fit,
    format: Option<Format>,
    fields: Vec<Field>,
    entries: Vec<Entry>,
}

struct Entry {
    example: Example,
    script: Script,
    is_shot: bool,
    sights: Vec<Sight>,
}

impl Engine {
    /// Reads `examples` as answers to `task`, which is a request with no messages. `progress` gets the
    /// number that have been read, and the total.
    ///
    /// Of examples with the same prompt, the last counts.
    pub fn study(
        &self,
        task: &Request,
        examples: Vec<Example>,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Study, Error> {
        self.study_while(task, examples, |done, total| {
            progress(done, total);
            true
        })
    }

    /// As [`Self::study`], but it gives [`Error::Cancelled`] once `goes_on` says no.
    pub fn study_while(
        &self,
        task: &Request,
        examples: Vec<Example>,
        mut goes_on: impl FnMut(usize, usize) -> bool,
    ) -> Result<Study, Error> {
        let mut study = Study::prepare(self, task, examples)?;
        let task = Request { finish: false, confidence: false, ..task.clone() };
        let task = task.with_max_tokens(MOST_TOKENS).with_fit(study.base.clone())?;
        let lessons = study.entries.iter().enumerate().filter(|(_, entry)| !entry.is_shot);
        let lessons = Vec::from_iter(lessons.map(|(index, it)| (index, Lesson::new(&it.script))));
        let requests = lessons.iter().map(|(index, lesson)| Request {
            lesson: Some(lesson.clone()),
            ..study.entries[*index].example.request(&task)
        });
        let mut done = 0;
        for (reply, (index, _)) in self.create_each(requests).zip(&lessons) {
            reply.map_err(|error| match error {
                Error::PromptTooLong { .. } | Error::Schema { .. } => {
                    let start = format!("{:.40}", study.entries[*index].example.prompt);
                    Error::invalid(format!("the example {start:?}"), error.to_string())
                }
                other => other,
            })?;
            done += 1;
            if !goes_on(done, lessons.len()) {
                return Err(Error::Cancelled);
            }
        }
        for (index, lesson) in lessons {
            study.entries[index].sights = lesson.take_sights();
        }
        Ok(study)
    }
}

impl Example {
    /// `task` with this example's prompt.
    pub fn request(&self, task: &Request) -> Request {
        let request = task.clone().with_message(Message::user(&self.prompt));
        Request { quotable: self.quotable.clone(), ..request }
    }
}

impl Study {
    /// A fit of all the examples.
    pub fn fit(&self) -> Fit {
        self.fit_of(|_| true)
    }

    /// A fit of the shots, and of the examples whose prompts `is_taken` says yes to.
    pub fn fit_of(&self, is_taken: impl Fn(&str) -> bool) -> Fit {
        let taken = self.entries.iter().filter(|it| it.is_shot || is_taken(&it.example.prompt));
        let taken = Vec::from_iter(taken);
        let read = Vec::from_iter(taken.iter().filter(|entry| !entry.sights.is_empty()));
        let prompts = Vec::from_iter(read.iter().map(|entry| &*entry.example.prompt));
        let words = Words::new(&prompts);
        let likeness = Vec::from_iter(prompts.iter().map(|prompt| words.likeness(prompt)));

        let mut by_field = BTreeMap::<_, Vec<_>>::new();
        for (text, entry) in read.iter().enumerate() {
            entry
                .sights
                .iter()
                .for_each(|it| by_field.entry(&it.field).or_default().push((text, it)));
        }
        let readouts = by_field.into_iter().filter_map(|(field, mut sights)| {
            sights.truncate(Example::MOST);
            Some((field.clone(), Readout::fit(&sights, &likeness)?))
        });
        let examples = Vec::from_iter(taken.iter().map(|entry| &entry.example));
        let cues = taken.iter().flat_map(|entry| &entry.script.cues);
        Fit {
            readouts: readouts.collect(),
            words,
            quoted: self.quoted(&examples),
            labelled: cues.map(|cue| cue.field.clone()).collect(),
            prompts: examples.iter().map(|it| digest(&json!(it.prompt))).collect(),
            examples: digest(&examples.iter().map(|it| json!([it.prompt, it.expected])).collect()),
            ..self.base.clone()
        }
    }

    /// Parts the examples that are no shots. Each part comes with a fit that has not learnt from it.
    pub fn folds(&self) -> impl Iterator<Item = (Fit, Vec<&Example>)> {
        self.folds_of(|_| true)
    }

    /// The same among the examples whose prompts `is_taken` says yes to.
    pub fn folds_of(
        &self,
        is_taken: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = (Fit, Vec<&Example>)> {
        let open = self.entries.iter().filter(|entry| !entry.is_shot).map(|entry| &entry.example);
        let open = Vec::from_iter(open.filter(|example| is_taken(&example.prompt)));
        (0..FOLDS.min(open.len())).map(move |fold| {
            let part = Vec::from_iter(open.iter().copied().skip(fold).step_by(FOLDS));
            let left_out = BTreeSet::from_iter(part.iter().map(|example| &*example.prompt));
            (self.fit_of(|prompt| is_taken(prompt) && !left_out.contains(prompt)), part)
        })
    }

    /// How `fit` would do on one of the examples, where that follows from the reading: if each of
    /// its labels is one option of a choice.
    pub fn foresee(&self, fit: &Fit, example: &Example) -> Option<Trial> {
        let entry = self.entries.iter().find(|entry| entry.example.prompt == example.prompt)?;
        let is_plain_choice = |sight: &Sight| {
            let is_in =
                |it: &Field| it.array_depth.is_none() && field_name(&it.keys) == sight.field;
            self.fields.iter().any(is_in) && sight.options.iter().all(|(it, _)| it != PRESENT)
        };
        let choices = entry.sights.iter().filter(|sight| is_plain_choice(sight));
        (choices.count() == entry.script.cues.len()).then_some(())?;

        let (likeness, mut trial) = (fit.likeness(&example.prompt), Trial::new(1.0, true));
        for Sight { field, options, right, state } in &entry.sights {
            let mut options = Vec::from_iter(options.iter().map(|(it, own)| (&**it, *own)));
            let listed = BTreeSet::from_iter(options.iter().map(|(option, _)| *option));
            let known = fit.readouts.get(field).into_iter().flat_map(Readout::options);
            options.extend(known.filter(|it| !listed.contains(it)).map(|it| (it, 0.0)));
            let own = || options.iter().map(|(_, own)| *own).collect();
            let revised = fit.revise(field, &options, (state, &likeness)).unwrap_or_else(own);
            let (best, (option, _)) =
                revised.into_iter().zip(options).max_by(|a, b| a.0.total_cmp(&b.0))?;
            trial = Trial::new(trial.confidence * best, trial.is_right && option == right);
        }
        Some(trial)
    }

    fn prepare(engine: &Engine, task: &Request, examples: Vec<Example>) -> Result<Self, Error> {
        check(task, &examples)?;
        let fields =
            task.format.as_ref().map_or_else(Vec::new, |it| Field::all_of(&it.standard_schema()));
        let is_compact = |it: &Format| it.options.style.whitespace == Whitespace::Compact;
        let space = if task.format.as_ref().is_some_and(is_compact) { "" } else { " " };
        let last: HashMap<_, _> = examples.iter().map(|it| it.prompt.clone()).zip(0..).collect();
        let distinct = (0..).zip(examples).filter(|(index, it)| last[&it.prompt] == *index);
        let entries = distinct.map(|(_, example)| {
            let script = match task.format {
                Some(_) => Script::of_value(&example.expected, &fields, space),
                None => Script::of_tool(&example.expected),
            };
            Entry { example, script, is_shot: false, sights: Vec::new() }
        });
        let base = Fit { model: engine.learner().clone(), task: task.task(), ..Fit::default() };
        let (format, entries) = (task.format.clone(), entries.collect());
        let mut study = Self { base, format, fields, entries };
        study.choose_shots(engine, task);
        Ok(study)
    }

    fn choose_shots(&mut self, engine: &Engine, task: &Request) {
        let listed = self.fields.iter().filter(|field| !field.options.is_empty());
        let listed = BTreeSet::from_iter(listed.map(|field| field_name(&field.keys)));
        // Choices are left to readouts, whose gain cross-validation can check. It cannot check shots.
        let mut cues = self.entries.iter().flat_map(|entry| &entry.script.cues);
        if task.format.is_none() || cues.all(|cue| listed.contains(&cue.field)) {
            return;
        }
        // A label that the model could not write whole would teach it to leave members out.
        let is_whole = |entry: &Entry, text: &str| {
            engine.grammar(&entry.example.request(task)).is_ok_and(|grammar| {
                let mut matcher = Matcher::new(&grammar, engine.vocabulary());
                matcher.accept_bytes(text.as_bytes()).is_ok() && matcher.can_stop()
            })
        };
        let candidates = self.entries.iter().enumerate().filter_map(|(index, entry)| {
            let (script, text) = (&entry.script, entry.script.text());
            let bytes = entry.example.prompt.len() + text.len();
            is_whole(entry, &text).then_some(Candidate { index, bytes, script })
        });
        let sizes = (self.entries.len(), engine.context_window());
        for index in shots::choose(candidates.collect(), |field| listed.contains(field), sizes) {
            let entry = &mut self.entries[index];
            entry.is_shot = true;
            self.base.shots.push([entry.example.prompt.clone(), entry.script.text()]);
        }
    }

    /// The subschemas for free strings at which every label is a span of its text.
    fn quoted(&self, examples: &[&Example]) -> Vec<String> {
        // Several fields may share a subschema, and all must agree.
        let mut verdicts = BTreeMap::new();
        for field in &self.fields {
            let spans = examples.iter().flat_map(|example| {
                let strings = field.values(&example.expected).into_iter().filter_map(Value::as_str);
                strings.filter(|it| !it.is_empty()).map(|it| example.has_span(it))
            });
            let are_spans = spans.reduce(|a, b| a && b).unwrap_or(false);
            field
                .free_strings
                .iter()
                .for_each(|it| *verdicts.entry(it).or_insert(true) &= are_spans);
        }
        let can_be = |pointer: &String| {
            self.format.as_ref().and_then(|it| quoting(it, std::slice::from_ref(pointer))).is_some()
        };
        verdicts
            .into_iter()
            .filter(|(it, is)| *is && can_be(it))
            .map(|(it, _)| it.clone())
            .collect()
    }
}

impl fmt::Debug for Study {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Study").field("examples", &self.entries.len()).finish_non_exhaustive()
    }
}

fn check(task: &Request, examples: &[Example]) -> Result<(), Error> {
    if !task.messages.is_empty() {
        return Err(Error::invalid(
            "messages",
            "a task to study has none; the examples bring them",
        ));
    }
    if !(1..=Example::MOST).contains(&examples.len()) {
        let reason = format!("there must be 1 to {}, not {}", Example::MOST, examples.len());
        return Err(Error::invalid("examples", reason));
    }
    let checker = task.format.as_ref().map(LabelChecker::new).transpose();
    let checker =
        checker.map_err(|it| Error::Schema { field: "format".into(), error: it.into() })?;
    for (index, Example { expected, .. }) in examples.iter().enumerate() {
        let fault = match &checker {
            _ if !crate::json::is_shallow(expected) => "it nests too deeply".to_owned(),
            Some(checker) => match checker.check(expected) {
                Ok(()) => continue,
                Err(error) => error.to_string(),
            },
            None if task.tools.iter().any(|tool| *expected == *tool.name) => continue,
            None => format!("the request has no format, and no tool named {expected}"),
        };
        return Err(Error::invalid(format!("examples.{index}"), fault));
    }
    Ok(())
}
