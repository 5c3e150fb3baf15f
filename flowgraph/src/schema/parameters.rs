//! The one wording for JSON that fails its schema.

use super::ranks::Ranks;
use crate::config::{Path, Segment};
use crate::wording::{listing, with_article};
use crate::{Text, Value, object};
use indexmap::IndexMap;
use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::paths::LocationSegment;
use std::fmt;

/// The most parameters that one error describes.
const DESCRIBED: usize = 50;
/// The most rules that it gives for one parameter, and the most bytes of one rule.
const MOST_RULES: usize = 20;
const LONGEST_RULE: usize = 2000;
const REQUIRED: &str = "is required";
const UNKNOWN: &str = "is not a known parameter";

#[derive(Clone, Copy)]
pub(super) struct Wording<'a> {
    /// Set if the schema has these in place of its numbers.
    pub(super) ranks: Option<&'a Ranks>,
    /// Whether the bounds on rules hold.
    pub(super) is_cut: bool,
}

/// What is wrong with JSON that fails its schema: a sentence for each bad parameter, then the
/// sender's own top-level keys. It never shows a value that was sent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParameterError {
    /// What each parameter must be, by path. The empty path is the value as a whole.
    faults: Vec<(String, Vec<String>)>,
    /// For each fault, the top-level member that it is in.
    keys: Vec<Option<Text>>,
    sent: Option<Vec<Text>>,
    /// Whether there are faults that were not looked for.
    is_partial: bool,
    /// What is said in place of a sentence for each fault.
    summary: Option<Text>,
}

type Faults = IndexMap<Path, Vec<String>>;

impl ParameterError {
    pub(super) fn new<'a>(
        errors: impl Iterator<Item = ValidationError<'a>>,
        sent: &Value,
        wording: Wording<'_>,
    ) -> Self {
        let mut faults = Faults::new();
        errors.for_each(|error| describe(&error, wording, &mut faults));
        let key_of = |path: &Path| match path.0.first() {
            Some(Segment::Key(key)) => Some(key.clone()),
            _ => None,
        };
        let keys = faults.keys().map(key_of).collect();
        let faults = faults.into_iter().map(|(path, rules)| (path.to_string(), rules));
        Self {
            faults: faults.collect(),
            keys,
            sent: keys_of(sent),
            is_partial: false,
            summary: None,
        }
    }

    pub(super) fn too_costly(sent: &Value) -> Self {
        let rule = "takes too many steps to check; send a smaller one, or simplify the schema";
        Self { sent: keys_of(sent), ..Self::at(&Path::default(), rule.into()) }
    }

    pub(super) fn unexplained() -> Self {
        Self::at(&Path::default(), "does not fit the schema".into())
    }

    /// Says that there were too many faults to find them all.
    pub(super) fn among_many(self) -> Self {
        let faults = if self.faults.is_empty() { Self::unexplained().faults } else { self.faults };
        Self { faults, is_partial: true, ..self }
    }

    /// `rule` completes "`path` …".
    pub(crate) fn at(path: &Path, rule: String) -> Self {
        Self {
            faults: vec![(path.to_string(), vec![rule])],
            keys: Vec::new(),
            sent: None,
            is_partial: false,
            summary: None,
        }
    }

    /// One parameter breaks a rule that no schema states. `rule` completes "`parameter` …".
    pub fn invalid(parameter: &str, rule: impl Into<String>) -> Self {
        Self::at(&Path::of(parameter), rule.into())
    }

    /// Exactly one of the `offered` parameters must be given, and the `given` ones are not that.
    pub fn exactly_one(offered: &[&str], given: &[&str]) -> Self {
        let (all, sent) = (listing(offered), listing(given));
        let (faulty, rule) = match given {
            [] => (offered, format!("{REQUIRED}, unless another of {all} is given")),
            _ => (given, format!("must be the only one of {all}")),
        };
        Self {
            faults: faulty.iter().map(|name| (name.to_string(), vec![rule.clone()])).collect(),
            summary: Some(format!("Exactly one of {all} is required. You sent: {sent}.").into()),
            ..Self::unexplained()
        }
    }

    /// Adds to what is said of a parameter, if that is one of the bad ones.
    #[must_use]
    pub fn with_rule(mut self, parameter: &str, rule: impl Into<String>) -> Self {
        if let Some((_, rules)) = self.faults.iter_mut().find(|(path, _)| path == parameter) {
            rules.push(rule.into());
        }
        self
    }

    /// Only the faults in the top-level members that are `wanted`, if there are any.
    pub(crate) fn about(self, wanted: impl Fn(&str) -> bool) -> Option<Self> {
        let faults = self.faults.into_iter().zip(self.keys);
        let faults = faults.filter(|(_, key)| key.as_deref().is_some_and(&wanted));
        let (faults, keys): (Vec<_>, _) = faults.unzip();
        (!faults.is_empty()).then_some(Self {
            faults,
            keys,
            sent: None,
            is_partial: false,
            summary: None,
        })
    }

    /// Each fault in a top-level member: that member, the full path, and what completes "`path` …".
    pub(crate) fn by_member(&self) -> impl Iterator<Item = (&Text, &str, String)> {
        let faults = self.faults.iter().zip(&self.keys);
        faults.filter_map(|((path, rules), key)| {
            Some((key.as_ref()?, path.as_str(), rules.join(" and ")))
        })
    }

    /// The full path of each bad parameter, such as `node.retry.attempts`.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.faults.iter().map(|(path, _)| path.as_str()).filter(|path| !path.is_empty())
    }

    /// The first 50 faults as a list of `{path, problem, message}`. The `problem` is `missing`,
    /// `unknown` or `invalid`, and the message completes "`path` …". The empty path is the whole value.
    pub fn to_list(&self) -> Value {
        let entry = |(path, rules): &(String, Vec<String>)| {
            let problem = match rules.first() {
                Some(rule) if rule.starts_with(REQUIRED) => "missing",
                Some(rule) if rule == UNKNOWN => "unknown",
                _ => "invalid",
            };
            object! {"path" => path.as_str(), "problem" => problem, "message" => rules.join(" and ")}
        };
        self.faults.iter().take(DESCRIBED).map(entry).collect()
    }
}

impl std::error::Error for ParameterError {}

impl fmt::Display for ParameterError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(summary) = &self.summary {
            return f.write_str(summary);
        }
        let sentence = |(path, rules): &(String, Vec<String>)| match path.as_str() {
            "" => format!("The value {}.", rules.join(" and ")),
            path => format!("`{path}` {}.", rules.join(" and ")),
        };
        let mut sentences: Vec<_> = self.faults.iter().take(DESCRIBED).map(sentence).collect();
        if self.faults.len() > DESCRIBED {
            sentences.push(format!("{} more are wrong.", self.faults.len() - DESCRIBED));
        }
        if self.is_partial {
            sentences.push("There are too many faults to list.".into());
        }
        match &self.sent {
            Some(keys) if keys.is_empty() => sentences.push("You sent: no keys.".into()),
            Some(keys) => sentences.push(format!("You sent: {}.", listing(keys))),
            None => {}
        }
        f.write_str(&sentences.join(" "))
    }
}

fn keys_of(sent: &Value) -> Option<Vec<Text>> {
    sent.as_object().map(|object| object.keys().cloned().collect())
}

fn path_of(error: &ValidationError<'_>) -> Path {
    let segment = |segment| match segment {
        LocationSegment::Property(key) => Segment::Key(Text::from(&*key)),
        LocationSegment::Index(index) => Segment::Index(index),
    };
    error.instance_path().iter().map(segment).collect()
}

fn describe(error: &ValidationError<'_>, wording: Wording<'_>, faults: &mut Faults) {
    let path = path_of(error);
    let mut add = |path: &Path, mut rule: String| {
        if wording.is_cut && rule.len() > LONGEST_RULE {
            rule.truncate(rule.floor_char_boundary(LONGEST_RULE));
            rule.push('…');
        }
        let rules = faults.entry(path.clone()).or_default();
        let is_full = wording.is_cut && rules.len() == MOST_RULES;
        if !is_full && !rules.contains(&rule) {
            rules.push(rule);
        }
    };
    match error.kind() {
        Kind::Required { property } => {
            add(&path.join(property.as_str().unwrap_or_default()), REQUIRED.into());
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            for key in unexpected {
                add(&path.join(key.as_str()), UNKNOWN.into());
            }
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            // Where the value's type leaves one alternative, its faults are the ones to report.
            let other_type = |e: &ValidationError<'_>| {
                matches!(e.kind(), Kind::Type { .. }) && e.instance_path() == error.instance_path()
            };
            let fitting: Vec<_> =
                context.iter().filter(|all| !all.iter().any(other_type)).collect();
            match fitting[..] {
                [only] => only.iter().for_each(|inner| describe(inner, wording, faults)),
                _ => add(&path, alternatives(context, &path, wording)),
            }
        }
        kind => add(&path, rule(kind, wording)),
    }
}

fn alternatives(context: &[Vec<ValidationError<'_>>], path: &Path, wording: Wording<'_>) -> String {
    let alternative = |errors: &Vec<ValidationError<'_>>| {
        let mut faults = Faults::new();
        errors.iter().for_each(|error| describe(error, wording, &mut faults));
        let clause = |(at, rules): (Path, Vec<String>)| match at == *path {
            true => format!("it {}", rules.join(" and ")),
            false => format!("`{at}` {}", rules.join(" and ")),
        };
        faults.into_iter().take(3).map(clause).collect::<Vec<_>>().join(" and ")
    };
    let all: Vec<_> = context.iter().take(8).map(alternative).collect();
    format!("must fit one of several forms: either {}", all.join(", or "))
}

fn rule(kind: &Kind, wording: Wording<'_>) -> String {
    let shown = |json: &serde_json::Value| match wording.ranks {
        Some(ranks) => ranks.original(json).to_string(),
        None => json.to_string(),
    };
    match kind {
        Kind::Type { kind: TypeKind::Single(name) } => {
            format!("must be {}", with_article(&name.to_string()))
        }
        Kind::Type { kind: TypeKind::Multiple(names) } => {
            let names: Vec<_> = names.iter().map(|name| with_article(&name.to_string())).collect();
            format!("must be {}", names.join(" or "))
        }
        Kind::Enum { options } => {
            let name = |option: &serde_json::Value| {
                option.as_str().map_or_else(|| shown(option), String::from)
            };
            format!(
                "must be one of {}",
                listing(options.as_array().into_iter().flatten().map(name))
            )
        }
        Kind::Constant { expected_value } => format!("must be {}", shown(expected_value)),
        Kind::Minimum { limit } => format!("must be at least {}", shown(limit)),
        Kind::Maximum { limit } => format!("must be at most {}", shown(limit)),
        Kind::ExclusiveMinimum { limit } => format!("must be more than {}", shown(limit)),
        Kind::ExclusiveMaximum { limit } => format!("must be less than {}", shown(limit)),
        Kind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}"),
        Kind::MinLength { limit } => format!("must have at least {limit} characters"),
        Kind::MaxLength { limit } => format!("must have at most {limit} characters"),
        Kind::MinItems { limit } => format!("must have at least {limit} elements"),
        Kind::MaxItems { limit } => format!("must have at most {limit} elements"),
        Kind::AdditionalItems { limit } => format!("must have at most {limit} elements"),
        Kind::MinProperties { limit } => format!("must have at least {limit} keys"),
        Kind::MaxProperties { limit } => format!("must have at most {limit} keys"),
        Kind::UniqueItems => "must not repeat an element".into(),
        Kind::Pattern { pattern } => format!("must match `{pattern}`"),
        Kind::Custom { keyword, message } if keyword == "pattern" => message.clone(),
        Kind::Format { format } => format!("must have the format `{format}`"),
        Kind::FalseSchema => "is not allowed".into(),
        Kind::OneOfMultipleValid { .. } => "fits several forms, but must fit exactly one".into(),
        other => format!("breaks the schema's `{}` rule", other.keyword()),
    }
}
