//! The walk over an expression: variables, literals and choices.

use super::term::{Level, Term, Type, Want};
use super::tree::Js;
use super::{Outcome, Place};
use crate::jq::{self, Part};
use std::collections::BTreeSet;

pub(super) struct Translator<'p> {
    pub(super) place: &'p mut dyn Place,
    /// What JavaScript's names stand for, the innermost last, and how often each was read.
    variables: Vec<(String, Term, usize)>,
    /// What [`Js::Base`] stands for.
    pub(super) base: Option<Term>,
    pub(super) throws: bool,
    pub(super) differences: BTreeSet<&'static str>,
}

impl<'p> Translator<'p> {
    pub(super) fn new(place: &'p mut dyn Place) -> Self {
        Self {
            place,
            variables: Vec::new(),
            base: None,
            throws: false,
            differences: BTreeSet::new(),
        }
    }

    pub(super) fn term(&mut self, js: &Js, want: Want) -> Outcome<Term> {
        let term = match js {
            Js::Literal(value) => {
                self.note_literal(value);
                Term::literal(value)
            }
            Js::Name(name) => self.name(name, want)?,
            Js::Base => self.base.take().ok_or("an optional call cannot be translated")?,
            Js::Template(parts) => self.template(parts)?,
            Js::Array(elements) => self.array(elements, want)?,
            Js::Object(entries) => self.object(entries)?,
            Js::Member(base, key) => self.member(base, key, want)?,
            Js::Optional(base, rest) => self.optional(base, rest, want)?,
            Js::Call(callee, arguments) => self.call(callee, arguments, want)?,
            Js::New(class, arguments) => self.construct(class, arguments)?,
            Js::Unary(operator, operand) => self.unary(operator, operand)?,
            Js::Binary(operator, left, right) => self.binary(operator, left, right, want)?,
            Js::If(test, then, otherwise) => self.choice(test, then, otherwise, want)?,
            Js::Let(name, value, body) => {
                let value = self.term(value, Want::Exact)?;
                self.bind(name, value, &mut |this| this.term(body, want))?
            }
            Js::Regex { .. } => return Err("a regular expression cannot be used as a value".into()),
            Js::Function(..) => return Err("a function cannot be used as a value".into()),
            Js::Spread(_) => return Err("`...` cannot be translated here".into()),
        };
        let of = term.of.clone();
        Ok(match want {
            Want::Lax | Want::Loose if term.impure => {
                Term { impure: false, ..term.pipe("defined", of) }
            }
            _ => term,
        })
    }

    pub(super) fn value(&mut self, js: &Js, want: Want) -> Outcome<Term> {
        self.term(js, want)?.value()
    }

    pub(super) fn string(&mut self, js: &Js) -> Outcome<Term> {
        self.term(js, Want::Exact)?.string()
    }

    pub(super) fn number(&mut self, js: &Js) -> Outcome<Term> {
        self.term(js, Want::Exact)?.number()
    }

    pub(super) fn is_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|(known, ..)| known == name)
    }

    fn name(&mut self, name: &str, want: Want) -> Outcome<Term> {
        match self.variables.iter_mut().rfind(|(known, ..)| known == name) {
            Some((_, term, reads)) => {
                *reads += 1;
                Ok(term.clone())
            }
            None => self.global(name, want),
        }
    }

    /// Brings a variable into scope and gives its name in jq.
    pub(super) fn declare(&mut self, name: &str, of: Type, impure: bool) -> String {
        let plain = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut code =
            format!("${}", if plain.starts_with('_') { "v".to_owned() + &plain } else { plain });
        while self.variables.iter().any(|(_, term, _)| term.code == code) {
            code.push('_');
        }
        self.variables.push((name.into(), Term::path(&code, of).impure_if(impure), 0));
        code
    }

    /// Takes the newest variable out of scope and gives how often it was read.
    pub(super) fn forget(&mut self) -> usize {
        self.variables.pop().map_or(0, |(.., reads)| reads)
    }

    pub(super) fn bind(
        &mut self,
        name: &str,
        value: Term,
        body: &mut dyn FnMut(&mut Self) -> Outcome<Term>,
    ) -> Outcome<Term> {
        let variable = self.declare(name, value.of.clone(), value.impure);
        let body = body(self)?;
        self.forget();
        let code = format!("({} as {variable} | {})", value.operand(), body.code);
        Ok(Term { code, level: Level::Atom, ..body })
    }

    fn template(&mut self, parts: &[Js]) -> Outcome<Term> {
        let parts = parts.iter().map(|part| match part.text() {
            Some(text) => Ok(Part::Text(text.into())),
            None => self.string(part).map(|term| Part::Program(term.code)),
        });
        Ok(Term::atom(jq::interpolation(&parts.collect::<Outcome<Vec<_>>>()?), Type::String))
    }

    pub(super) fn array(&mut self, elements: &[Js], want: Want) -> Outcome<Term> {
        let want = if matches!(want, Want::Lax | Want::Loose) { Want::Loose } else { Want::Exact };
        let (mut codes, mut impure) = (Vec::new(), false);
        for element in elements {
            let term = match element {
                Js::Spread(inner) => {
                    self.throws = true;
                    match &**inner {
                        Js::New(class, source) if class == "Set" && source.len() == 1 => self
                            .value(&source[0], want)?
                            .pipe("or_if_null([]) | listed | set_members[]", Type::Any),
                        _ => self.value(inner, want)?.pipe("listed[]", Type::Any),
                    }
                }
                other => self.value(other, want)?,
            };
            codes.push(term.at(if elements.len() > 1 { Level::Operation } else { Level::Pipe }));
            impure |= term.impure;
        }
        Ok(Term::atom(format!("[{}]", codes.join(", ")), Type::Array).impure_if(impure))
    }

    pub(super) fn object(&mut self, entries: &[(Option<Js>, Js)]) -> Outcome<Term> {
        let (mut pieces, mut impure) = (Vec::new(), false);
        for run in entries.chunk_by(|a, b| a.0.is_some() && b.0.is_some()) {
            let mut members = Vec::new();
            for (key, value) in run {
                let value =
                    self.value(value, if key.is_some() { Want::Exact } else { Want::Loose })?;
                impure |= value.impure;
                match key.as_ref().map(|key| (key, key.text())) {
                    Some((_, Some(name))) => {
                        members.push(format!("{}: {}", jq::key(name), value.operand()))
                    }
                    Some((key, None)) => {
                        members.push(format!("({}): {}", self.string(key)?.code, value.operand()))
                    }
                    None if value.of == Type::Object => pieces.push(value.operand()),
                    None => pieces.push(value.pipe("spread", Type::Object).operand()),
                }
            }
            pieces.extend((!members.is_empty()).then(|| format!("{{{}}}", members.join(", "))));
        }
        let level = if pieces.len() > 1 { Level::Operation } else { Level::Atom };
        let code = if pieces.is_empty() { "{}".into() } else { pieces.join(" + ") };
        Ok(Term::new(code, Type::Object, level).impure_if(impure))
    }

    pub(super) fn choice(
        &mut self,
        test: &Js,
        then: &Js,
        otherwise: &Js,
        want: Want,
    ) -> Outcome<Term> {
        let test = self.truth(test)?;
        let (mut then, mut otherwise) = (self.term(then, want)?, self.term(otherwise, want)?);
        if then.of != otherwise.of {
            (then, otherwise) = (then.value()?, otherwise.value()?);
        }
        let code = format!("if {} then {} else {} end", test.code, then.code, otherwise.code);
        let of = if then.of == otherwise.of { then.of } else { Type::Any };
        Ok(Term::new(code, of, Level::Pipe).impure_if(then.impure || otherwise.impure))
    }
}
