//! Writes a mixed program as jq. Where the jq depends on a type, it goes by the shapes.

use super::grouping::Missing;
use super::scope::Scope;
use super::tree::{Kind, Level, Node, Piece, Place};
use super::{Habit, LONGEST_PROGRAM, Need};
use flowgraph::node::Shape;
use std::ops::Range;

/// A filter whose output can be anything.
pub(super) const ANYTHING: &str = "fromjson";

/// A piece of jq.
#[derive(Clone)]
pub(super) struct Term {
    pub(super) jq: String,
    pub(super) level: Level,
    /// Its type, where that follows from its form.
    pub(super) gives: Option<&'static str>,
}

impl Term {
    pub(super) fn new(level: Level, jq: impl Into<String>) -> Self {
        Self { jq: jq.into(), level, gives: None }
    }

    pub(super) fn atom(jq: impl Into<String>) -> Self {
        Self::new(Level::Atom, jq)
    }

    pub(super) fn giving(self, type_name: &'static str) -> Self {
        Self { gives: Some(type_name), ..self }
    }

    /// Its text, in parentheses if it is looser than `level`.
    pub(super) fn at(&self, level: Level) -> String {
        if self.level < level { format!("({})", self.jq) } else { self.jq.clone() }
    }

    pub(super) fn piped(&self, filter: &str) -> Self {
        match self.jq.as_str() {
            "." if filter.chars().all(super::is_word_part) => Self::atom(filter),
            "." => Self::new(Level::Pipe, filter),
            jq => Self::new(Level::Pipe, format!("{jq} | {filter}")),
        }
    }

    pub(super) fn joined(&self, operator: &str, level: Level, right: &Self) -> Self {
        let left = self.at(if level == Level::Comparison { Level::Sum } else { level });
        let space = if level == Level::Comma { "" } else { " " };
        let jq = format!("{left}{space}{operator} {}", right.at(level.on_the_right()));
        let is_test = matches!(level, Level::Or | Level::And | Level::Comparison);
        Self { jq, level, gives: is_test.then_some("boolean") }
    }

    pub(super) fn choice(test: &Self, then: &Self, otherwise: &Self) -> Self {
        let jq = format!("if {} then {} else {} end", test.jq, then.jq, otherwise.jq);
        let gives = then.gives.filter(|_| then.gives == otherwise.gives);
        Self { jq, level: Level::Prefix, gives }
    }
}

pub(super) struct Writer<'a> {
    pub(super) source: &'a str,
    pub(super) scope: &'a Scope<'a>,
    /// Whether the program compiles, so that all its names are defined.
    pub(super) is_jq: bool,
    pub(super) habits: Vec<Habit>,
    /// Why writing has stopped: the program must be read again with these signs.
    pub(super) missing: Option<Missing>,
    /// Counts the habits, and the changes that are made only beside one.
    pub(super) changes: usize,
    /// The pipeline that leads to `.` here, for inferring shapes. Empty while `.` is the item.
    pub(super) input: String,
    /// The parameters of the lambdas around this place, each with its jq.
    pub(super) parameters: Vec<(&'a str, String)>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(source: &'a str, scope: &'a Scope<'a>, is_jq: bool) -> Self {
        let (habits, input, parameters) = Default::default();
        Self { source, scope, is_jq, habits, missing: None, changes: 0, input, parameters }
    }

    pub(super) fn note(&mut self, span: Range<usize>, foreign: &str, jq: &str) {
        self.changes += 1;
        self.habits.push(Habit { span, foreign: foreign.into(), jq: jq.into() });
    }

    pub(super) fn written(&self, node: &Node<'_>) -> &'a str {
        &self.source[node.span.clone()]
    }

    pub(super) fn shape(&self, term: &Term) -> Shape {
        let inferred = || self.scope.shape(&format!("{}{}", self.input, term.jq));
        term.gives.map_or_else(inferred, Shape::of_type)
    }

    /// Writes something whose input has gone through `filter`.
    pub(super) fn behind<T>(&mut self, filter: &str, write: impl FnOnce(&mut Self) -> T) -> T {
        let (input, parameters) = (self.input.len(), self.parameters.len());
        self.input.extend([filter, " | "]);
        let result = write(self);
        self.input.truncate(input);
        self.parameters.truncate(parameters);
        result
    }

    pub(super) fn value(&mut self, node: &Node<'a>) -> Option<Term> {
        self.write(node, Need::Value)
    }

    /// For a place in jq. There, only a test that is foreign has the truth of JavaScript.
    pub(super) fn write_as(&mut self, node: &Node<'a>, need: Need) -> Option<Term> {
        let before = self.habits.len();
        let term = self.write(node, need)?;
        let is_foreign = self.habits.len() > before
            && matches!(node.kind, Kind::Member { .. } | Kind::Call { .. });
        Some(if is_foreign && need == Need::Test { self.truth(&term) } else { term })
    }

    pub(super) fn write(&mut self, node: &Node<'a>, need: Need) -> Option<Term> {
        let before = self.changes;
        let term = self.rewrite(node, need)?;
        if self.changes == before && !node.span.is_empty() {
            return Some(Term { jq: self.written(node).into(), ..term });
        }
        // Some forms repeat an operand.
        (term.jq.len() <= 2 * LONGEST_PROGRAM).then_some(term)
    }

    fn rewrite(&mut self, node: &Node<'a>, need: Need) -> Option<Term> {
        match &node.kind {
            Kind::Jq(level, parts) => {
                let parts = parts.iter().map(|(place, part)| (*place, part));
                Some(Term::new(*level, self.spliced(node, parts)?))
            }
            Kind::Unclosed(inner) => {
                self.note(node.span.start..node.span.start + 2, "if … else …", "if … else … end");
                Some(Term::new(Level::Prefix, self.value(inner)?.jq + " end"))
            }
            Kind::Dot => Some(Term::atom(".")),
            Kind::Number => Some(Term::atom(self.written(node)).giving("number")),
            Kind::Name(name) => self.name(node, name),
            Kind::NodeNamed(name) => {
                self.note(node.span.clone(), "$(\"name\")", "nodes.ID");
                Some(Term::atom(format!("nodes.{}", self.scope.node_called(name)?)))
            }
            Kind::Text(pieces, foreign) => self.text(node, pieces, *foreign),
            Kind::Group(inner) => self.group(node, inner, need),
            Kind::Array(elements) => match &elements[..] {
                [only @ Node { kind: Kind::Comprehension(_), .. }] => self.value(only),
                _ => self.listed(node, elements).map(Term::atom),
            },
            Kind::Object(entries) => self.object(node, entries),
            Kind::Comprehension(parts) => self.comprehension(node, parts),
            Kind::Member { target, key } => self.member(node, target, key),
            Kind::Call { callee, arguments } => self.call(node, callee, arguments, need),
            Kind::Prefix { operator, operand } => self.prefix(node, operator, operand),
            Kind::Binary(binary) => self.binary(binary, need),
            Kind::Choice(parts, span) => self.choice(parts, span.clone(), need),
            Kind::Regex { .. } | Kind::Lambda { .. } => None,
        }
    }

    /// The text of `node`, with each of its parts as jq.
    pub(super) fn spliced<'n>(
        &mut self,
        node: &Node<'a>,
        parts: impl Iterator<Item = (Place, &'n Node<'a>)>,
    ) -> Option<String>
    where
        'a: 'n,
    {
        let (mut jq, mut copied) = (String::new(), node.span.start);
        for (place, part) in parts.filter(|(_, part)| !part.span.is_empty()) {
            let term = match place {
                Place::Test => self.write_as(part, Need::Test),
                Place::Elsewhere => self.behind(ANYTHING, |this| this.value(part)),
                _ => self.value(part),
            }?;
            let was_loose = matches!(part.kind, Kind::Jq(Level::Pipe, _))
                || part.as_binary().is_some_and(|binary| binary.level <= Level::Comma);
            let level = match place {
                _ if was_loose || term.jq == self.written(part) => Level::Pipe,
                Place::Operand => Level::Atom,
                Place::Listed | Place::Elsewhere => Level::Choice,
                Place::Enclosed | Place::Test => Level::Pipe,
            };
            jq.extend([&self.source[copied..part.span.start], &term.at(level)]);
            copied = part.span.end;
        }
        Some(jq + &self.source[copied..node.span.end])
    }

    pub(super) fn listed(&mut self, node: &Node<'a>, elements: &[Node<'a>]) -> Option<String> {
        self.spliced(node, elements.iter().map(|element| (Place::Listed, element)))
    }

    fn group(&mut self, node: &Node<'a>, inner: &Node<'a>, need: Need) -> Option<Term> {
        let term = self.write_as(inner, need)?;
        if self.written(node).starts_with('(') {
            return Some(Term { jq: format!("({})", term.jq), level: Level::Atom, ..term });
        }
        self.note(node.span.clone(), "{{ x }}", "x");
        Some(term)
    }

    fn text(
        &mut self,
        node: &Node<'a>,
        pieces: &[Piece<'a>],
        foreign: Option<&str>,
    ) -> Option<Term> {
        let before = &self.source[..node.span.start];
        if (before.ends_with("strftime(") || before.ends_with("strptime("))
            && let Some((format, foreign, jq)) =
                node.as_text().and_then(super::dates::mended_format)
        {
            self.note(node.span.clone(), foreign, jq);
            return Some(Term::atom(format!("\"{format}\"")).giving("string"));
        }
        if let Some(foreign) = foreign {
            let jq = match foreign {
                "\"\\d\"" => "\"\\\\d\"",
                "\"\\'\"" => "\"'\"",
                _ if foreign.contains('{') => "\"text \\(x)\"",
                _ => "\"text\"",
            };
            self.note(node.span.clone(), foreign, jq);
        }
        let mut jq = String::from('"');
        for piece in pieces {
            match piece {
                Piece::Escaped(text) => jq.push_str(text),
                Piece::Hole(inner) => jq.extend(["\\(", &self.value(inner)?.jq, ")"]),
            }
        }
        Some(Term::atom(jq + "\"").giving("string"))
    }

    /// An object with `...x` in it is a sum of objects.
    fn object(&mut self, node: &Node<'a>, entries: &[Node<'a>]) -> Option<Term> {
        let is_spread = |entry: &Node<'_>| matches!(entry.kind, Kind::Prefix { .. });
        let Some(first) = entries.iter().find(|entry| is_spread(entry)) else {
            return self.listed(node, entries).map(Term::atom);
        };
        self.note(first.span.clone(), "{...x, a: 1}", "x + {a: 1}");
        let mut summands = Vec::new();
        for run in entries.chunk_by(|a, b| !is_spread(a) && !is_spread(b)) {
            if let [Node { kind: Kind::Prefix { operand, .. }, .. }] = run {
                summands.push(self.value(operand)?.at(Level::Product));
            } else {
                let members = run.iter().map(|entry| Some(self.value(entry)?.jq));
                summands.push(format!("{{{}}}", members.collect::<Option<Vec<_>>>()?.join(", ")));
            }
        }
        Some(Term::new(Level::Sum, summands.join(" + ")))
    }
}
