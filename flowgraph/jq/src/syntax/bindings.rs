//! Scope: variables, patterns, labels and the program's own functions.

use super::lower::{Lowering, identity};
use super::paths::NAMES;
use super::tokens::RETRY;
use super::{Ast, Parsed, malformed, too_large};
use crate::ir::{Definition, Fold, Kind, Outputs, Passing, Term};
use crate::{SyntaxError, SyntaxFault, builtins};
use flowgraph_value::{Text, Value, object};
use jaq_core::load::lex::StrPart;
use jaq_core::load::parse::{self, Def};

type Pattern<'s> = parse::Pattern<&'s str>;
type Body<'b, 's> = &'b mut dyn FnMut(&mut Lowering<'s>) -> Parsed<Term>;

const MAX_RETRIES: usize = 16;

pub(super) struct Named<'s> {
    /// Without `$`.
    name: &'s str,
    meaning: Meaning,
    /// How many bindings there were before it.
    depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Variable,
    /// `$a` in `def f($a)`, which may also be called as `a`.
    ValueParameter,
    FilterParameter,
    Label,
    Function {
        definition: usize,
        arity: usize,
    },
}

impl Named<'_> {
    fn is_variable(&self) -> bool {
        matches!(self.meaning, Meaning::Variable | Meaning::ValueParameter)
    }

    fn arity(&self) -> Option<usize> {
        match self.meaning {
            Meaning::ValueParameter | Meaning::FilterParameter => Some(0),
            Meaning::Function { arity, .. } => Some(arity),
            Meaning::Variable | Meaning::Label => None,
        }
    }
}

fn is_retry(pattern: &Pattern) -> bool {
    let Pattern::Obj(entries) = pattern else { return false };
    matches!(&entries[..], [(Ast::Str(_, key), _), ..] if matches!(key[..], [StrPart::Str(RETRY)]))
}

fn variables<'s>(pattern: &Pattern<'s>, found: &mut Vec<&'s str>) {
    match pattern {
        Pattern::Var(name) => found.push(&name[1..]),
        Pattern::Arr(elements) => elements.iter().for_each(|element| variables(element, found)),
        Pattern::Obj(entries) => entries.iter().for_each(|entry| variables(&entry.1, found)),
    }
}

impl<'s> Lowering<'s> {
    fn push(&mut self, name: &'s str, meaning: Meaning) {
        self.names.push(Named { name, meaning, depth: self.depth });
        self.depth += usize::from(!matches!(meaning, Meaning::Function { .. }));
    }

    /// Forgets afterwards what `lower` brings into scope.
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (names, depth) = (self.names.len(), self.depth);
        let result = lower(self);
        self.names.truncate(names);
        self.depth = depth;
        result
    }

    fn find(&self, name: &str, fits: impl Fn(&Named) -> bool) -> Option<&Named<'s>> {
        self.names.iter().rfind(|named| named.name == name && fits(named))
    }

    pub(super) fn defines(&self, name: &str, arity: usize) -> bool {
        self.find(name, |named| named.arity() == Some(arity)).is_some()
            || self.library.is_some_and(|library| library.find(name, arity).is_some())
    }

    fn shared(&self) -> &[Definition] {
        self.library.map_or(&[], |library| &library.definitions)
    }

    fn call_definition(
        &self,
        definition: usize,
        hidden: usize,
        arguments: Vec<Term>,
    ) -> Parsed<Term> {
        let own = || &self.definitions[definition - self.shared().len()];
        let outputs = self.shared().get(definition).unwrap_or_else(own).outputs(&arguments);
        self.node(Kind::Call { definition, hidden, arguments }).map(|call| Term { outputs, ..call })
    }

    /// The variable that was bound when there were `depth` bindings.
    pub(super) fn slot(&self, depth: usize) -> Term {
        Term::new(Kind::Variable(self.depth - 1 - depth))
    }

    pub(super) fn variable(&self, name: &'s str) -> Parsed<Term> {
        if let Some(named) = self.find(&name[1..], |named| named.is_variable()) {
            return Ok(self.slot(named.depth));
        }
        if name == "$__loc__" {
            let before = self.source.written.get(..self.source.span(name).start);
            let line = before.unwrap_or_default().matches('\n').count() + 1;
            return Ok(Term::literal(object! {"file" => "<top-level>", "line" => line}));
        }
        let variables = self.names.iter().filter(|named| named.is_variable());
        let near = nearest(&name[1..], variables.map(|named| named.name));
        let near = near.map(|near| format!("${near}").into());
        // `$item` for `item` is a habit from other engines.
        let plain = || run_names().find(|known| *known == &name[1..]).map(Text::from);
        Err(self.undefined(name, format!("`{name}` is not defined"), near.or_else(plain)))
    }

    pub(super) fn label(&mut self, name: &'s str, body: Ast<'s>) -> Parsed<Term> {
        let body = self.scoped(|this| {
            this.push(&name[1..], Meaning::Label);
            this.boxed(body)
        })?;
        self.node(Kind::Label(body))
    }

    pub(super) fn leave(&self, name: &'s str) -> Parsed<Term> {
        match self.find(&name[1..], |named| named.meaning == Meaning::Label) {
            Some(named) => self.node(Kind::Break(self.depth - 1 - named.depth)),
            None => Err(self.undefined(name, format!("there is no `label {name}`"), None)),
        }
    }

    /// Binds `value`, and then the parts of it that `pattern` names.
    fn pattern(&mut self, value: Term, pattern: Pattern<'s>, into: &mut Vec<Term>) -> Parsed<()> {
        let whole = self.depth;
        into.push(value);
        self.push(
            if let Pattern::Var(name) = pattern { &name[1..] } else { "" },
            Meaning::Variable,
        );
        match pattern {
            Pattern::Var(_) => Ok(()),
            Pattern::Arr(elements) => elements
                .into_iter()
                .enumerate()
                .try_for_each(|(at, inner)| self.pattern(self.element_of(whole, at), inner, into)),
            Pattern::Obj(entries) => entries.into_iter().try_for_each(|(key, inner)| {
                self.part_of(whole, key).and_then(|part| self.pattern(part, inner, into))
            }),
        }
    }

    fn element_of(&self, whole: usize, at: usize) -> Term {
        let (target, index) = (Box::new(self.slot(whole)), Box::new(Term::literal(at)));
        Term::new(Kind::Index { target, index, optional: false })
    }

    pub(super) fn bind(
        &mut self,
        source: Term,
        pattern: Pattern<'s>,
        body: Body<'_, 's>,
    ) -> Parsed<Term> {
        if is_retry(&pattern) {
            return self.retry(source, pattern, body);
        }
        self.bind_term(source, pattern, body)
    }

    fn bind_term(
        &mut self,
        source: Term,
        pattern: Pattern<'s>,
        body: Body<'_, 's>,
    ) -> Parsed<Term> {
        self.scoped(|this| {
            let mut bindings = Vec::new();
            this.pattern(source, pattern, &mut bindings)?;
            let body = Box::new(body(this)?);
            this.node(Kind::Bind { bindings, body })
        })
    }

    fn retry(&mut self, source: Term, all: Pattern<'s>, body: Body<'_, 's>) -> Parsed<Term> {
        let (mut names, mut patterns) = (Vec::new(), Vec::new());
        variables(&all, &mut names);
        let Pattern::Obj(alternatives) = all else { return Ok(source) };
        if alternatives.len() > MAX_RETRIES || names.len() > MAX_RETRIES * MAX_RETRIES {
            return Err(too_large("has too many patterns in one `?//`", self.source.all()));
        }
        for (_, pattern) in alternatives {
            let outside = self.depth;
            patterns.push(self.bind_term(identity(), pattern, &mut |this| {
                let values = names.iter().map(|name| {
                    let found = this.find(name, |n| n.is_variable() && n.depth >= outside);
                    found.map_or(Term::literal(Value::Null), |named| this.slot(named.depth))
                });
                this.node(Kind::Array(Box::new(Term::new(Kind::Comma(values.collect())))))
            })?);
        }
        let body = self.scoped(|this| {
            let (whole, mut bindings) = (this.depth, Vec::new());
            this.push("", Meaning::Variable);
            for (at, name) in names.iter().enumerate() {
                bindings.push(this.element_of(whole, at));
                this.push(name, Meaning::Variable);
            }
            body(this).and_then(|body| this.node(Kind::Bind { bindings, body: Box::new(body) }))
        })?;
        self.node(Kind::Retry { source: Box::new(source), patterns, body: Box::new(body) })
    }

    pub(super) fn fold(
        &mut self,
        keyword: &'s str,
        source: Ast<'s>,
        pattern: Pattern<'s>,
        parts: Vec<Ast<'s>>,
    ) -> Parsed<Term> {
        let (reduces, span) = (keyword == "reduce", self.source.span(keyword));
        if is_retry(&pattern) {
            return Err(malformed(format!("`{keyword}` does not support `?//`"), span));
        } else if parts.len() != 2 && (reduces || parts.len() != 3) {
            return Err(malformed(format!("`{keyword}` needs `(start; update)`"), span));
        }
        let mut parts = parts.into_iter();
        let mut next = |this: &mut Self| this.term(parts.next().unwrap_or_default());
        let (source, init) = (self.term(source)?, next(self)?);
        self.scoped(|this| {
            let mut bindings = Vec::new();
            this.pattern(source, pattern, &mut bindings)?;
            let update = next(this)?;
            let extract = if reduces { None } else { Some(next(this)?) };
            this.node(Kind::Fold(Box::new(Fold { bindings, init, update, extract })))
        })
    }

    pub(super) fn define(&mut self, all: Vec<Def<&'s str>>, body: Ast<'s>) -> Parsed<Term> {
        self.scoped(|this| {
            all.into_iter().try_for_each(|def| this.definition(def))?;
            this.term(body)
        })
    }

    fn definition(&mut self, Def { name, args, body }: Def<&'s str>) -> Parsed<()> {
        let passing =
            |arg: &&str| if arg.starts_with('$') { Passing::Value } else { Passing::Filter };
        let (definition, parameters) = (self.definitions.len(), args.iter().map(passing).collect());
        // What a recursive call sees, until the real body is known.
        let unknown = Term { outputs: Outputs::Many, ..identity() };
        self.definitions.push(Definition { parameters, body: unknown });
        self.push(
            name,
            Meaning::Function { definition: self.shared().len() + definition, arity: args.len() },
        );
        self.definitions[definition].body = self.scoped(|this| {
            for arg in args {
                match arg.strip_prefix('$') {
                    Some(name) => this.push(name, Meaning::ValueParameter),
                    None => this.push(arg, Meaning::FilterParameter),
                }
            }
            this.term(body)
        })?;
        Ok(())
    }

    pub(super) fn call(&mut self, name: &'s str, written: Vec<Ast<'s>>) -> Parsed<Term> {
        let mut arguments = Vec::with_capacity(written.len());
        for argument in written {
            arguments.push(self.term(argument)?);
        }
        let Some(named) = self.find(name, |named| named.arity() == Some(arguments.len())) else {
            return match self.library.and_then(|library| library.find(name, arguments.len())) {
                Some(definition) => self.call_definition(definition, self.depth, arguments),
                None => self.builtin(name, arguments),
            };
        };
        let hidden = self.depth - named.depth;
        match named.meaning {
            Meaning::Function { definition, .. } => {
                self.call_definition(definition, hidden, arguments)
            }
            Meaning::FilterParameter => self.node(Kind::Parameter(hidden - 1)),
            _ => Ok(self.slot(named.depth)),
        }
    }

    pub(super) fn undefined_function(&self, name: &'s str, arity: usize) -> SyntaxError {
        let own = self.names.iter().filter_map(|named| Some((named.name, named.arity()?)));
        let own = own.chain(self.library.into_iter().flat_map(|library| library.signatures()));
        // Few bindings have `result`, so it would be a poor guess at what a misspelt word means.
        let names = run_names().filter(|known| *known != "result" || name == "result");
        let known: Vec<_> =
            own.chain(names.map(|name| (name, 0))).chain(builtins::signatures()).collect();
        let others = known.iter().filter(|known| known.0 == name);
        let others: Vec<_> = others.map(|(_, arity)| format!("`{name}/{arity}`")).collect();
        if others.is_empty() {
            let near = nearest(name, known.iter().map(|known| known.0)).map(Text::from);
            return self.undefined(name, format!("`{name}` is not defined"), near);
        }
        let message = format!("`{name}/{arity}` is not defined; there is {}", others.join(" and "));
        self.undefined(name, message, None)
    }

    fn undefined(&self, name: &'s str, message: String, nearest: Option<Text>) -> SyntaxError {
        let fault = SyntaxFault::Undefined { name: name.into(), nearest };
        SyntaxError { fault, message, span: self.source.span(name) }
    }
}

pub(crate) fn run_names<'n>() -> impl Iterator<Item = &'n str> {
    NAMES.into_iter().map(|(name, _)| name).chain(["nodes", "null", "true", "false"])
}

fn nearest<'n>(name: &str, known: impl Iterator<Item = &'n str>) -> Option<&'n str> {
    // The distance takes quadratic time.
    let short = known.filter(|known| name.len() <= 64 && (1..=64).contains(&known.len()));
    let (distance, near) = short.map(|known| (strsim::osa_distance(name, known), known)).min()?;
    (distance <= name.len().div_ceil(4) && distance < name.len()).then_some(near)
}
