//! From jaq's tree to [`Term`].

use super::bindings::Named;
use super::tokens::GROUP;
use super::{Ast, Parsed, Source, malformed, too_large};
use crate::builtins::LONG_LITERAL;
use crate::ir::{Definition, Entry, Kind, MAX_HEIGHT, Term};
use crate::{Library, Reference, Semantics, builtins};
use flowgraph_value::Number;
use flowgraph_value::{Text, Value};
use jaq_core::load::lex::StrPart;
use std::ops::Range;

pub(super) struct Lowering<'s> {
    pub(super) source: Source<'s>,
    pub(super) library: Option<&'s Library>,
    pub(super) definitions: Vec<Definition>,
    pub(super) references: Vec<Reference>,
    /// What is in scope, innermost last.
    pub(super) names: Vec<Named<'s>>,
    /// How many bindings there are at run time.
    pub(super) depth: usize,
    pub(super) semantics: Semantics,
    /// Whether an `as` has taken more than the nearest term, which is all that it took in jq 1.7.
    pub(super) binds_widely: bool,
}

/// Looks through parentheses.
pub(super) fn ungroup(mut ast: Ast<'_>) -> Ast<'_> {
    while let Ast::Label(GROUP, inner) = ast {
        ast = *inner;
    }
    ast
}

pub(super) fn identity() -> Term {
    Term::new(Kind::Identity)
}

impl<'s> Lowering<'s> {
    pub(super) fn new(
        source: Source<'s>,
        library: Option<&'s Library>,
        semantics: Semantics,
    ) -> Self {
        Self {
            source,
            library,
            definitions: vec![],
            references: vec![],
            names: vec![],
            depth: 0,
            semantics,
            binds_widely: false,
        }
    }

    pub(super) fn node(&self, kind: Kind) -> Parsed<Term> {
        let term = Term::new(kind);
        if term.height > MAX_HEIGHT {
            return Err(too_large("chains too many operations", self.source.all()));
        }
        Ok(term)
    }

    pub(super) fn term(&mut self, ast: Ast<'s>) -> Parsed<Term> {
        match ungroup(ast) {
            ast @ Ast::BinOp(..) => self.chain(ast),
            ast @ (Ast::Path(..) | Ast::Call(..)) => self.path(ast),
            Ast::Str(format, parts) => self.string(format, parts),
            Ast::Obj(entries) => self.object(entries),
            Ast::Arr(Some(elements)) => {
                self.boxed(*elements).and_then(|t| self.node(Kind::Array(t)))
            }
            Ast::IfThenElse(branches, otherwise) => self.branches(branches, otherwise),
            ast => self.rare_term(ast),
        }
    }

    fn rare_term(&mut self, ast: Ast<'s>) -> Parsed<Term> {
        match ast {
            Ast::Recurse => self.builtin("recurse", Vec::new()),
            Ast::Num(digits) => self.number(digits).map(|it| it.at(self.source.span(digits))),
            Ast::Arr(_) => Ok(Term::literal(flowgraph_value::Array::new())),
            Ast::Neg(operand) => self.term(*operand).and_then(|term| self.negation(term)),
            Ast::TryCatch(body, handler) => self.attempt(*body, handler),
            Ast::Label(name, body) => self.label(name, *body),
            Ast::Break(name) => self.leave(name),
            Ast::Fold(keyword, source, pattern, body) => self.fold(keyword, *source, pattern, body),
            Ast::Def(definitions, body) => self.define(definitions, *body),
            Ast::Var(name) => self.variable(name).map(|it| it.at(self.source.span(name))),
            _ => Ok(identity()),
        }
    }

    pub(super) fn boxed(&mut self, ast: Ast<'s>) -> Parsed<Box<Term>> {
        self.term(ast).map(Box::new)
    }

    pub(super) fn builtin(&self, name: &'s str, arguments: Vec<Term>) -> Parsed<Term> {
        match builtins::find(name, arguments.len()) {
            Some(builtin) => Ok(self.node(builtin.call(arguments))?.at(self.source.span(name))),
            None => Err(self.undefined_function(name, arguments.len())),
        }
    }

    fn number(&self, digits: &'s str) -> Parsed<Term> {
        let written = self.source.as_written(digits);
        match written.parse::<f64>() {
            Ok(float) if float.is_finite() => match Number::parse(written) {
                // It is read at each evaluation, since an earlier semantics rounded it.
                Some(long) if long.is_long() => {
                    self.builtin(LONG_LITERAL, vec![Term::literal(long)])
                }
                number => Ok(Term::literal(number.unwrap_or(float.into()))),
            },
            Ok(_) => self.builtin("infinite", Vec::new()),
            Err(_) => Err(malformed("expected a number", self.source.span(digits))),
        }
    }

    pub(super) fn negation(&self, operand: Term) -> Parsed<Term> {
        match operand.as_literal().and_then(Value::as_number).map(Number::negated) {
            Some(negated) if !negated.is_long() => {
                let before = self.source.written.get(..operand.bytes.start as usize);
                let sign = before.and_then(|text| text.strip_suffix('-')).map(str::len);
                Ok(Term::literal(negated)
                    .at(sign.map_or(0..0, |at| at..operand.bytes.end as usize)))
            }
            _ => self.node(Kind::Negate(Box::new(operand))),
        }
    }

    /// Marks these references as allowed to be missing.
    pub(super) fn guard(&mut self, references: Range<usize>) {
        self.references[references].iter_mut().for_each(|reference| reference.guarded = true);
    }

    pub(super) fn guarded(&mut self, body: Ast<'s>) -> Parsed<Box<Term>> {
        let first = self.references.len();
        self.boxed(body).inspect(|_| self.guard(first..self.references.len()))
    }

    fn attempt(&mut self, body: Ast<'s>, handler: Option<Box<Ast<'s>>>) -> Parsed<Term> {
        let body = self.guarded(body)?;
        let handler = handler.map(|handler| self.boxed(*handler)).transpose()?;
        self.node(Kind::Try { body, handler })
    }

    fn branches(
        &mut self,
        branches: Vec<(Ast<'s>, Ast<'s>)>,
        otherwise: Option<Box<Ast<'s>>>,
    ) -> Parsed<Term> {
        let mut lowered = Vec::with_capacity(branches.len());
        for (condition, then) in branches {
            lowered.push((self.boxed(condition)?, self.boxed(then)?));
        }
        let last = self.term(otherwise.map_or(Ast::Id, |otherwise| *otherwise))?;
        lowered.into_iter().try_rfold(last, |otherwise, (condition, then)| {
            self.node(Kind::If { condition, then, otherwise: Box::new(otherwise) })
        })
    }

    fn object(&mut self, entries: Vec<(Ast<'s>, Option<Ast<'s>>)>) -> Parsed<Term> {
        let mut lowered = Vec::with_capacity(entries.len());
        for (key, value) in entries {
            lowered.push(match value {
                Some(value) => Entry { key: self.term(key)?, value: Some(self.term(value)?) },
                None => self.shorthand(key)?,
            });
        }
        self.node(Kind::Object(lowered))
    }

    /// `{$a}`, `{a}` or `{"a"}`.
    fn shorthand(&mut self, key: Ast<'s>) -> Parsed<Entry> {
        if let Ast::Var(name) = key {
            return Ok(Entry { key: Term::literal(&name[1..]), value: Some(self.variable(name)?) });
        }
        let Some((key, span)) = self.literal_key(&key) else {
            return Ok(Entry { key: self.term(key)?, value: None });
        };
        let (name, target) = (Term::literal(&key), Box::new(identity()));
        let value = Term::new(Kind::Field { target, key, span, optional: false });
        Ok(Entry { key: name, value: Some(value) })
    }

    /// A string without interpolation, and its bytes less the quotes.
    pub(super) fn literal_key(&self, ast: &Ast<'s>) -> Option<(Text, Range<usize>)> {
        let Ast::Str(None, parts) = ast else { return None };
        match &parts[..] {
            [StrPart::Str(text)] if !self.source.as_written(text).contains('\\') => {
                Some(((*text).into(), self.source.span(text)))
            }
            [StrPart::Str(first), .., StrPart::Str(last)] | [StrPart::Str(first @ last)] => {
                let mut text = String::new();
                let span = self.source.span(first).start..self.source.span(last).end;
                let literal = parts.iter().all(|part| self.push_literal(part, &mut text));
                literal.then(|| (text.into(), span))
            }
            _ => None,
        }
    }

    fn push_literal(&self, part: &StrPart<&'s str, Ast<'s>>, text: &mut String) -> bool {
        match part {
            StrPart::Str(plain) => push_with_surrogates(self.source.as_written(plain), text),
            StrPart::Char(character) => text.push(*character),
            StrPart::Term(_) => return false,
        }
        true
    }

    fn string(
        &mut self,
        format: Option<&'s str>,
        parts: Vec<StrPart<&'s str, Ast<'s>>>,
    ) -> Parsed<Term> {
        let (mut terms, mut text) = (Vec::new(), String::new());
        let bytes = match (format, parts.first(), parts.last()) {
            (None, Some(StrPart::Str(first)), Some(StrPart::Str(last))) => {
                self.source.span(first).start.saturating_sub(1)..self.source.span(last).end + 1
            }
            _ => 0..0,
        };
        for part in parts {
            self.push_literal(&part, &mut text);
            let StrPart::Term(ast) = part else { continue };
            terms.extend((!text.is_empty()).then(|| Term::literal(std::mem::take(&mut text))));
            terms.push(self.interpolation(format, ast)?);
        }
        if terms.is_empty() {
            return Ok(Term::literal(text).at(bytes));
        }
        terms.extend((!text.is_empty()).then(|| Term::literal(Value::from(text))));
        self.node(Kind::Concat(terms)).map(|it| it.at(bytes))
    }

    fn interpolation(&mut self, format: Option<&'s str>, ast: Ast<'s>) -> Parsed<Term> {
        let term = self.term(ast)?;
        let Some(format) = format else { return Ok(term) };
        self.node(Kind::Pipe(Box::new(term), Box::new(self.builtin(format, Vec::new())?)))
    }
}

/// The only escapes left in plain text are the surrogates that `scan` hid.
fn push_with_surrogates(mut written: &str, text: &mut String) {
    while let Some(at) = written.find('\\') {
        text.push_str(&written[..at]);
        written = &written[at..];
        let mut units = Vec::new();
        while let Some(hex) = written.strip_prefix("\\u").and_then(|rest| rest.get(..4)) {
            units.push(u16::from_str_radix(hex, 16).unwrap_or(0xfffd));
            written = &written[6..];
        }
        if units.is_empty() {
            break;
        }
        text.push_str(&String::from_utf16_lossy(&units));
    }
    text.push_str(written);
}
