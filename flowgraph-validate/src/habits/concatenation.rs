//! A text that a program builds with `+` or `\( )`.

use super::parser;
use super::tree::{Kind, Node, Piece};
use flowgraph::Value;
use std::ops::Range;

pub(crate) enum Summand {
    Literal(String),
    /// Its bytes in the program.
    Program(Range<usize>),
}

/// `None` if the program is not read, or has a string that is not valid.
pub(crate) fn summands(program: &str) -> Option<Vec<Summand>> {
    let mut all = Vec::new();
    collect(&parser::parse(program)?, &mut all)?;
    Some(all)
}

fn collect(node: &Node<'_>, all: &mut Vec<Summand>) -> Option<()> {
    match &node.kind {
        Kind::Binary(sum) if sum.operator == "+" => {
            collect(&sum.left, all)?;
            collect(&sum.right, all)?;
        }
        Kind::Text(pieces, _) => {
            for piece in pieces {
                all.push(match piece {
                    Piece::Hole(inner) => Summand::Program(inner.span.clone()),
                    Piece::Escaped(text) => {
                        let text: Value = format!("\"{text}\"").parse().ok()?;
                        Summand::Literal(text.as_str()?.into())
                    }
                });
            }
        }
        _ => all.push(Summand::Program(node.span.clone())),
    }
    Some(())
}

/// The template that gives the same text. A `{{ }}` in a literal becomes one of its parts.
pub(crate) fn as_template(program: &str, summands: &[Summand]) -> Option<String> {
    let mut template = String::new();
    for summand in summands {
        match summand {
            Summand::Literal(text) => template.push_str(text),
            Summand::Program(_) if template.ends_with(['{', '\\']) => return None,
            Summand::Program(span) => template.extend(["{{ ", &program[span.clone()], " }}"]),
        }
    }
    (!template.starts_with('=')).then_some(template)
}
