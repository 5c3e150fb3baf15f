use super::template::{Piece, Syntax, split};
use super::{Evaluator, Expect};
use crate::config::Path;
use crate::expr::{Library, Name, Program, Reference, SyntaxError, SyntaxFault, evaluate};
use crate::shape::{Format, Shape};
use crate::wire::escape::{Insert, Target, Writer};
use crate::wording::listing;
use crate::{Failure, Text, Value};
use flowgraph_jq::NullOrder;
use flowgraph_jq::infer::{Inference, MOST_REMARKS, Purpose, Setting};
use std::ops::Range;
use std::sync::Arc;

/// A string of a config that holds jq: one `=` program, or a template.
#[derive(Debug)]
pub struct Expression {
    /// Where the string is in its node.
    pub path: Path,
    /// The string as it is written.
    pub source: Text,
    /// What the field needs, where this string is the whole field.
    pub expect: Option<&'static Expect>,
    /// The string, compiled.
    pub form: Form,
    pub(super) target: Target,
}

/// A compiled [`Expression`].
#[derive(Debug)]
pub enum Form {
    /// `=` and a program, which may give any value.
    Program(Program),
    /// Text with `{{ }}` parts, which gives a string.
    Template(Arc<[Part]>),
}

/// A part of a compiled template.
#[derive(Debug)]
pub enum Part {
    /// Literal text, with its escapes removed.
    Text(String),
    /// A program and its bytes in the source.
    Program(Range<usize>, Program),
}

pub(super) enum Compiled {
    Literal(Text),
    Dynamic(Form),
}

/// Compiles a string of a binding. The error has the fault of each part that has one.
pub(super) fn compile(
    source: &Text,
    library: Option<&Arc<Library>>,
) -> Result<Compiled, Vec<SyntaxError>> {
    let program = |range: Range<usize>| {
        Program::compile_with(&source[range.clone()], library).map_err(|error| SyntaxError {
            span: error.span.start + range.start..error.span.end + range.start,
            ..error
        })
    };
    let pieces = match split(source).map_err(|error| vec![error])? {
        Syntax::Plain => return Ok(Compiled::Literal(source.clone())),
        Syntax::Program => {
            let form = program(1..source.len()).map(Form::Program);
            return form.map(Compiled::Dynamic).map_err(|error| vec![error]);
        }
        Syntax::Template(pieces) => pieces,
    };
    if let [Piece::Text(text)] = &pieces[..] {
        return Ok(Compiled::Literal(text.into()));
    }
    let (mut parts, mut errors) = (Vec::new(), Vec::new());
    for piece in pieces {
        match piece {
            Piece::Text(text) => parts.push(Part::Text(text)),
            Piece::Program(range) => match program(range.clone()) {
                Ok(program) => parts.push(Part::Program(range, program)),
                Err(error) => errors.push(error),
            },
        }
    }
    if errors.is_empty() {
        Ok(Compiled::Dynamic(Form::Template(parts.into())))
    } else {
        Err(errors)
    }
}

impl Expression {
    /// Each program, with the byte of the source at which it starts.
    pub fn programs(&self) -> impl Iterator<Item = (usize, &Program)> {
        let (whole, parts) = match &self.form {
            Form::Program(program) => (Some((1, program)), &[][..]),
            Form::Template(parts) => (None, &parts[..]),
        };
        whole.into_iter().chain(parts.iter().filter_map(|part| match part {
            Part::Program(range, program) => Some((range.start, program)),
            Part::Text(_) => None,
        }))
    }

    /// Each use of a name, with the offset to add to its spans.
    pub fn references(&self) -> impl Iterator<Item = (usize, &Reference)> {
        self.programs().flat_map(|(at, program)| program.references().iter().map(move |r| (at, r)))
    }

    /// The fault of reading `args` or `result` where there is no call.
    pub(super) fn misplaced_name(&self) -> Option<SyntaxError> {
        let has_args = self.expect.is_some_and(|expect| expect.has_args);
        self.references().find_map(|(offset, reference)| {
            let (name, place) = match reference.name {
                Name::Args if !has_args => ("args", "the `approval` of an agent's tool"),
                Name::Result if !self.is_of_undo() => ("result", "the `undo` of a node"),
                _ => return None,
            };
            Some(SyntaxError {
                fault: SyntaxFault::Undefined { name: name.into(), nearest: None },
                message: format!("`{name}` is defined only in {place}"),
                span: offset + reference.span.start..offset + reference.span.end,
            })
        })
    }

    /// Whether it lies in the `undo` of its node.
    pub fn is_of_undo(&self) -> bool {
        self.path.0.first().is_some_and(|first| *first == "undo".into())
    }

    /// What it gives where names have these shapes, and what is wrong with it. Spans are in `source`.
    pub fn infer(&self, names: &dyn Fn(&Name) -> Shape) -> Inference {
        let infer = |program: &Program, bytes: Range<usize>, purpose| {
            program.infer(Setting {
                names,
                offset: bytes.start,
                source: &self.source[bytes],
                purpose,
            })
        };
        let parts = match &self.form {
            Form::Program(program) => return infer(program, 1..self.source.len(), self.purpose()),
            Form::Template(parts) => parts,
        };
        let mut whole = Inference { shape: Shape::of_type("string"), ..Inference::default() };
        for part in parts.iter() {
            let Part::Program(bytes, program) = part else { continue };
            let inferred = infer(program, bytes.clone(), Purpose::Part);
            if parts.len() == 1 && inferred.shape.is("number") {
                whole.shape = whole.shape.with_format(Some(Format::Numeric));
            }
            whole.misses.extend(inferred.misses);
            whole.remarks.extend(inferred.remarks);
            whole.remarks.truncate(MOST_REMARKS);
        }
        whole
    }

    fn purpose(&self) -> Purpose {
        match self.expect {
            Some(expect) if expect.picks_branch => Purpose::Test(NullOrder::Fails),
            Some(expect) if expect.code == "not_boolean" => Purpose::Test(NullOrder::False),
            _ => Purpose::Value,
        }
    }

    pub(super) fn eval(&self, evaluator: &mut Evaluator<'_>) -> Result<Value, Failure> {
        let value = match &self.form {
            Form::Program(program) => self.run(program, evaluator)?,
            Form::Template(parts) => self.render(parts, evaluator)?,
        };
        (evaluator.on_value)(self, &value);
        Ok(value)
    }

    fn run(&self, program: &Program, evaluator: &Evaluator<'_>) -> Result<Value, Failure> {
        evaluate(program, self.expect, evaluator.scope, evaluator.limits).map_err(|failure| {
            let message = format!("`{}`: {}", self.path, failure.message());
            failure.with_message(message)
        })
    }

    fn render(&self, parts: &[Part], evaluator: &Evaluator<'_>) -> Result<Value, Failure> {
        let mut writer = Writer::new(&self.target);
        for part in parts {
            let (range, program) = match part {
                Part::Text(literal) => {
                    writer.literal(literal);
                    continue;
                }
                Part::Program(range, program) => (range, program),
            };
            let value = self.run(program, evaluator)?;
            if value.is_null() {
                let (path, found) = (&self.path, explain_null(program, evaluator));
                let advice = "Add `// \"\"` to the part if it may be absent";
                let message = format!("a `{{{{ }}}}` part of `{path}` is null: {found}. {advice}");
                return Err(Failure::new("null_binding", message));
            }
            writer.insert(Insert { value, program: &self.source[range.clone()] });
            if writer.written() as u64 > evaluator.limits.value_size() {
                let message = format!("`{}` is past the `value_size` limit", self.path);
                return Err(Failure::new("expression_limit", message));
            }
        }
        writer.finish().map(Value::from)
    }
}

/// Says which keys were there, where a program gave null.
pub(super) fn explain_null(program: &Program, evaluator: &Evaluator<'_>) -> String {
    let follow = |reference: &Reference| {
        let (mut place, mut value) = match &reference.name {
            Name::Item => ("item".into(), evaluator.scope.item().clone()),
            name => (spelling(name)?, evaluator.scope.lookup(name).ok()?),
        };
        if value.is_null() {
            return Some(format!("`{place}` is null"));
        }
        for (key, _) in &reference.keys {
            match value.as_object()?.get(key).cloned() {
                None => return Some(format!("`{place}` has no `{key}`; {}", keys_of(&value))),
                Some(Value::Null) => {
                    return Some(format!("`{key}` of `{place}` is null; {}", keys_of(&value)));
                }
                Some(inner) => (place, value) = (format!("{place}.{key}"), inner),
            }
        }
        None
    };
    program.references().iter().find_map(follow).unwrap_or_else(|| describe_item(evaluator))
}

pub(super) fn describe_item(evaluator: &Evaluator<'_>) -> String {
    match evaluator.scope.item() {
        Value::Object(item) => format!("the item's keys are {}", listing(item.keys())),
        other => format!("the item is of type {}", other.type_name()),
    }
}

fn keys_of(value: &Value) -> String {
    format!("its keys are {}", listing(value.members().map(|(key, _)| key)))
}

fn spelling(name: &Name) -> Option<String> {
    match name {
        Name::Inputs => Some("inputs".into()),
        Name::Trigger => Some("trigger".into()),
        Name::Run => Some("run".into()),
        Name::Args => Some("args".into()),
        Name::Result => Some("result".into()),
        Name::NodeItem(node) => Some(format!("nodes.{node}.item")),
        _ => None,
    }
}

/// The faults of a string of a binding; none if it compiles.
pub fn syntax_errors(source: &str, library: Option<&Arc<Library>>) -> Vec<SyntaxError> {
    compile(&source.into(), library).err().unwrap_or_default()
}
