//! From source to [`Program`]: `scan`, jaq's lexer, `tokens`, jaq's parser, then `lower`.

mod bindings;
mod chain;
mod lower;
mod paths;
mod scan;
mod tokens;

pub(super) use bindings::run_names;

use super::ir::Definition;
use super::{Library, Program, Semantics, SyntaxError, SyntaxFault};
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
    let (mut program, binds_widely) = compile_as(Semantics::CURRENT, written, library)?;
    if binds_widely || library.is_some_and(|library| library.binds_widely) {
        let earlier = compile_as(Semantics::FIRST, written, library.map(|it| it.earlier()));
        // What does not compile in the earlier way is in no earlier journal.
        program.earlier = earlier.ok().map(|(earlier, _)| Box::new(earlier));
    }
    Ok(program)
}

/// Also gives [`Lowering::binds_widely`].
fn compile_as(
    semantics: Semantics,
    written: &str,
    library: Option<&Arc<Library>>,
) -> Parsed<(Program, bool)> {
    let patched = scan::scan(written)?;
    let source = Source { written, patched: &patched };
    let mut lowering = Lowering::new(source, library.map(Arc::as_ref), semantics);
    let root = lowering.term(read(source)?)?;
    let Lowering { definitions, mut references, binds_widely, .. } = lowering;
    references.sort_by_key(|reference| reference.span.start);
    let library = library.cloned();
    Ok((Program { root, definitions, references, library, earlier: None }, binds_widely))
}

/// A compiled function of a flow.
pub(super) struct Shared {
    pub(super) name: Text,
    /// Its own, and those inside that.
    pub(super) definitions: Vec<Definition>,
    pub(super) binds_widely: bool,
}

impl Shared {
    pub(super) fn arity(&self) -> usize {
        self.definitions.first().map_or(0, |own| own.parameters.len())
    }
}

pub(super) fn compile_shared(definition: &str, library: &Library) -> Parsed<Shared> {
    let written = &format!("{definition}\n.");
    let compile = || {
        let patched = scan::scan(written)?;
        let source = Source { written, patched: &patched };
        let ast = read(source)?;
        let mut lowering = Lowering::new(source, Some(library), library.semantics);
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
            None => Ok(Shared {
                name,
                definitions: lowering.definitions,
                binds_widely: lowering.binds_widely,
            }),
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
