//! From source to [`Program`]: `scan`, jaq's lexer, `tokens`, jaq's parser, then `lower`.

mod bindings;
mod chain;
mod lower;
mod paths;
mod scan;
mod tokens;

use super::ir::Definition;
use super::{Library, Program, SyntaxError, SyntaxFault};
use flowgraph_value::Text;
use jaq_core::load::lex::Token;
use jaq_core::load::{Lexer, Parser, parse};
use lower::Lowering;
use std::ops::Range;
use std::sync::Arc;

type Ast<'s> = parse::Term<&'s str>;
type Parsed<T> = Result<T, SyntaxError>;

/// The program as written, and the copy of the same length that jaq reads.
#[derive(Clone, Copy)]
struct Source<'s> {
    written: &'s str,
    patched: &'s str,
}

impl<'s> Source<'s> {
    /// Where a leaf of jaq's tree is; all of the program if `tokens` made it up.
    fn span(self, leaf: &str) -> Range<usize> {
        let start = (leaf.as_ptr() as usize).wrapping_sub(self.patched.as_ptr() as usize);
        if start <= self.patched.len() { start..start + leaf.len() } else { self.all() }
    }

    fn all(self) -> Range<usize> {
        0..self.written.len()
    }

    fn as_written(self, leaf: &'s str) -> &'s str {
        self.written.get(self.span(leaf)).unwrap_or(leaf)
    }
}

fn malformed(message: impl Into<String>, span: Range<usize>) -> SyntaxError {
    SyntaxError { fault: SyntaxFault::Malformed, message: message.into(), span }
}

fn too_large(what: &str, span: Range<usize>) -> SyntaxError {
    let message = format!("the program {what}; split it over several nodes");
    SyntaxError { fault: SyntaxFault::TooLarge, message, span }
}

pub(super) fn compile(written: &str, library: Option<&Arc<Library>>) -> Parsed<Program> {
    let patched = scan::scan(written)?;
    let source = Source { written, patched: &patched };
    let mut lowering = Lowering::new(source, library.map(Arc::as_ref));
    let root = lowering.term(read(source)?)?;
    let Lowering { definitions, mut references, .. } = lowering;
    references.sort_by_key(|reference| reference.span.start);
    Ok(Program { root, definitions, references, library: library.cloned() })
}

/// Compiles a function of a flow, and gives its name, its definition and those inside that.
pub(super) fn compile_shared(
    definition: &str,
    library: &Library,
) -> Parsed<(Text, Vec<Definition>)> {
    let written = &format!("{definition}\n.");
    let compile = || {
        let patched = scan::scan(written)?;
        let source = Source { written, patched: &patched };
        let (ast, mut lowering) = (read(source)?, Lowering::new(source, Some(library)));
        let name = match &ast {
            Ast::Def(all, rest) if all.len() == 1 && matches!(**rest, Ast::Id) => {
                Text::from(all[0].name)
            }
            _ => return Err(malformed("expected one `def name: ...;`", source.all())),
        };
        lowering.term(ast)?;
        match lowering.references.first() {
            Some(read) => {
                Err(malformed("a function reads only its input and arguments", read.span.clone()))
            }
            None => Ok((name, lowering.definitions)),
        }
    };
    let within = |at: usize| at.min(definition.len());
    compile().map_err(|error| SyntaxError {
        span: within(error.span.start)..within(error.span.end),
        ..error
    })
}

/// Compiles a builtin that is written in jq, as `def name(..): ..; .`.
pub(super) fn compile_definition(source: &str) -> Option<Definition> {
    compile(source, None).ok()?.definitions.pop()
}

fn read(source: Source<'_>) -> Parsed<Ast<'_>> {
    let mut tokens = Lexer::new(source.patched).lex().map_err(|errors| {
        let Some((expected, rest)) = errors.first() else { return malformed("", source.all()) };
        let next = &rest[..rest.ceil_char_boundary(1)];
        malformed(format!("expected {}", expected.as_str()), source.span(next))
    })?;
    tokens::prepare(source, &mut tokens)?;
    if tokens.is_empty() {
        return Ok(Ast::Id);
    }
    Parser::new(&tokens).parse(Parser::term).map_err(|errors| {
        let Some((expected, found)) = errors.first() else { return malformed("", source.all()) };
        let found = Token::opt_as_str(*found, source.patched);
        let message = match expected {
            parse::Expect::Just(symbol) => format!("expected `{symbol}`"),
            parse::Expect::Nothing => "expected an operator or the end of the program".into(),
            other => format!("expected {}", other.as_str()),
        };
        malformed(message, source.span(found))
    })
}
