//! Paths, and the run's names at their roots.

use super::chain::{Links, Op};
use super::lower::{Lowering, identity, ungroup};
use super::{Ast, Parsed};
use crate::ir::{Entry, Kind, Term};
use crate::{Name, Reference, SyntaxError, SyntaxFault};
use flowgraph_value::Text;
use jaq_core::path::{Opt, Part};
use std::ops::Range;

type Step<'s> = (Part<Ast<'s>>, Opt);

pub(super) const NAMES: [(&str, Name); 10] = [
    ("item", Name::Item),
    ("items", Name::Items),
    ("index", Name::Index),
    ("inputs", Name::Inputs),
    ("trigger", Name::Trigger),
    ("pass", Name::Pass),
    ("run", Name::Run),
    ("now", Name::Now),
    ("args", Name::Args),
    ("result", Name::Result),
];

/// The root and all the steps, also through parentheses.
fn unroll(mut ast: Ast<'_>) -> (Ast<'_>, Vec<Step<'_>>) {
    let mut steps = Vec::new();
    while let Ast::Path(root, mut path) = ast {
        path.0.append(&mut steps);
        (ast, steps) = (ungroup(*root), path.0);
    }
    (ast, steps)
}

fn is_optional(step: &Step) -> bool {
    matches!(step.1, Opt::Optional)
}

impl<'s> Lowering<'s> {
    pub(super) fn path(&mut self, ast: Ast<'s>) -> Parsed<Term> {
        let (root, mut steps) = unroll(ast);
        let mut term = match root {
            Ast::Call(name, arguments) if arguments.is_empty() && !self.defines(name, 0) => {
                self.root_name(name, &mut steps)
            }
            Ast::Call(name, arguments) => self.call(name, arguments),
            root => self.term(root),
        }?;
        for step in steps {
            term = self.step(Box::new(term), step)?;
        }
        Ok(term)
    }

    fn step(&mut self, target: Box<Term>, step: Step<'s>) -> Parsed<Term> {
        let optional = is_optional(&step);
        let kind = match (self.key_of(&step), step.0) {
            (Some((key, span)), _) => Kind::Field { target, key, span, optional },
            (_, Part::Index(index)) => Kind::Index { target, index: self.boxed(index)?, optional },
            (_, Part::Range(None, None)) => Kind::Iterate { target, optional },
            (_, Part::Range(from, to)) => {
                Kind::Slice { target, from: self.end(from)?, to: self.end(to)?, optional }
            }
        };
        self.node(kind)
    }

    fn end(&mut self, end: Option<Ast<'s>>) -> Parsed<Box<Term>> {
        end.map_or_else(
            || Ok(Box::new(Term::literal(flowgraph_value::Value::Null))),
            |ast| self.boxed(ast),
        )
    }

    fn key_of(&self, step: &Step<'s>) -> Option<(Text, Range<usize>)> {
        if let Part::Index(index) = &step.0 { self.literal_key(index) } else { None }
    }

    /// A word without arguments that the program does not define.
    fn root_name(&mut self, word: &'s str, steps: &mut Vec<Step<'s>>) -> Parsed<Term> {
        if let Some((_, name)) = NAMES.iter().find(|(known, _)| *known == word) {
            let bytes = self.source.span(word);
            return Ok(self.refer(name.clone(), bytes.clone(), steps, 0).at(bytes));
        }
        match word {
            "nodes" => self.node_output(word, steps),
            "null" => Ok(Term::literal(flowgraph_value::Value::Null).at(self.source.span(word))),
            "true" | "false" => Ok(Term::literal(word == "true").at(self.source.span(word))),
            _ => self.builtin(word, Vec::new()),
        }
    }

    /// The first `own` steps are part of the name.
    fn refer(&mut self, name: Name, span: Range<usize>, steps: &[Step<'s>], own: usize) -> Term {
        let mut keys = Vec::with_capacity(steps.len() - own);
        keys.extend(steps[own..].iter().map_while(|step| self.key_of(step)));
        self.references.reserve_exact(usize::from(self.references.is_empty()));
        let guarded = steps.iter().any(is_optional);
        self.references.push(Reference { name: name.clone(), span, keys, guarded });
        Term::new(Kind::Name(name))
    }

    /// Takes the id, and `item` or `items` if there, off the front of `steps`.
    fn node_output(&mut self, word: &'s str, steps: &mut Vec<Step<'s>>) -> Parsed<Term> {
        let Some((node, span)) = steps.first().and_then(|step| self.key_of(step)) else {
            let message = "`nodes` must be followed by a literal id, as in `nodes.fetch.item`";
            let (fault, span) = (SyntaxFault::DynamicReference, self.source.span(word));
            return Err(SyntaxError { fault, message: message.into(), span });
        };
        let name = match steps.get(1).and_then(|step| self.key_of(step)) {
            Some((key, _)) if key == "item" => Name::NodeItem(node),
            Some((key, _)) if key == "items" => Name::NodeItems(node),
            Some((key, span)) => {
                let message = format!(
                    "a node has `item` and `items`, not `{key}`; write `nodes.{node}.item.{key}`"
                );
                return Err(SyntaxError {
                    fault: SyntaxFault::NodeMember { node, key },
                    message,
                    span,
                });
            }
            None => {
                let both =
                    [("item", Name::NodeItem(node.clone())), ("items", Name::NodeItems(node))];
                let entries = both.map(|(key, name)| {
                    let value = Some(self.refer(name, span.clone(), steps, steps.len()));
                    Entry { key: Term::literal(key), value }
                });
                steps.remove(0);
                return self.node(Kind::Object(entries.into()));
            }
        };
        let end = self.key_of(&steps[1]).map_or(span.end, |(_, member)| member.end);
        let term = self.refer(name, span, steps, 2).at(self.source.span(word).start..end);
        steps.drain(..2);
        Ok(term)
    }

    /// Turns `nodes.x | .items` at the front of a chain into `nodes.x.items`, if nothing else reads
    /// that `.`.
    pub(super) fn join_node_pipe(&self, links: &mut Links<'s>) {
        let [.., (Ast::Path(dot, tail), after), (Ast::Path(root, head), between)] = &mut links[..]
        else {
            return;
        };
        let constant = |ast: &Ast<'s>| match ast {
            Ast::Neg(operand) => matches!(**operand, Ast::Num(_)),
            ast => matches!(ast, Ast::Num(_)) || self.literal_key(ast).is_some(),
        };
        let is_constant = |step: &Step<'s>| match &step.0 {
            Part::Index(index) => constant(index),
            Part::Range(from, to) => from.iter().chain(to).all(constant),
        };
        if matches!(&**root, Ast::Call("nodes", arguments) if arguments.is_empty())
            && matches!((&**dot, head.0.len()), (Ast::Id, 1))
            && matches!((&between, &after), (Some(Op::Pipe(None)), None | Some(Op::Pipe(None))))
            && tail.0.iter().all(is_constant)
        {
            head.0.append(&mut tail.0);
            *between = after.take();
            links.swap_remove(links.len() - 2);
        }
    }

    /// `$whole[key]`, where `key` has `$whole` as its input.
    pub(super) fn part_of(&mut self, whole: usize, key: Ast<'s>) -> Parsed<Term> {
        let (whole, step) = (Box::new(self.slot(whole)), (Part::Index(key), Opt::Essential));
        if self.key_of(&step).is_some() {
            return self.step(whole, step);
        }
        let part = self.step(Box::new(identity()), step)?;
        self.node(Kind::Pipe(whole, Box::new(part)))
    }
}
