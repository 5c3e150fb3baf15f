//! The methods of arrays that take a function.

use super::Outcome;
use super::term::{Term, Type, Want};
use super::translator::Translator;
use super::tree::Js;

/// What a function's result is taken as.
#[derive(Clone, Copy)]
enum Use {
    Test,
    Value(Want),
}

impl Translator<'_> {
    pub(super) fn with_callback(
        &mut self,
        base: Term,
        name: &str,
        arguments: &[Js],
        want: Want,
    ) -> Outcome<Term> {
        let unknown = || Err(format!("`{name}()` cannot be translated with this function"));
        let (names, body, more) = match arguments {
            [Js::Function(names, body), more @ ..] => (names, body, more),
            _ => return unknown(),
        };
        match (name, &names[..], more) {
            ("reduce", [total, element], [] | [_]) => {
                return self.fold(base, [total, element], body, more.first());
            }
            ("sort", [_, _], []) => {
                let before = Js::Binary(
                    "<",
                    Box::new(Js::Unary("+", body.clone())),
                    Box::new(Js::Literal(0.into())),
                );
                let test = self.callback(names, &before, Use::Test, [base.impure; 2])?;
                return Ok(base.pipe(format!("sorted({})", test.code), Type::Array));
            }
            (_, [] | [_] | [_, _], []) => {}
            _ => return unknown(),
        }
        let elements =
            if matches!(want, Want::Lax | Want::Loose) { Want::Loose } else { Want::Exact };
        let (function, used, of, unpair) = match name {
            "map" | "flatMap" => ("mapped", Use::Value(elements), Type::Array, ""),
            "filter" => ("filtered", Use::Test, Type::Array, " | map(.[0])"),
            "find" => ("found", Use::Test, Type::Any, " | maybe(.[0])"),
            "findIndex" => ("found_at", Use::Test, Type::Number, ""),
            "some" => ("some", Use::Test, Type::Boolean, ""),
            "every" => ("every", Use::Test, Type::Boolean, ""),
            _ => return unknown(),
        };
        let body = self.callback(names, body, used, [base.impure, false])?;
        let (pair, unpair) = if names.len() == 2 { ("indexed | ", unpair) } else { ("", "") };
        let flat = if name == "flatMap" { " | flat(1)" } else { "" };
        let term = base.pipe(format!("{pair}{function}({}){unpair}{flat}", body.code), of);
        Ok(match name {
            "map" | "flatMap" => Term { impure: body.impure, ..term },
            "find" if matches!(want, Want::Exact) => term.impure_if(true),
            "find" => term.pipe("as_null", Type::Any),
            _ => term,
        })
    }

    /// A filter on the element, or on the pair of its two parameters.
    fn callback(
        &mut self,
        names: &[String],
        body: &Js,
        used: Use,
        impure: [bool; 2],
    ) -> Outcome<Term> {
        let declare = |(name, impure): (&String, bool)| self.declare(name, Type::Any, impure);
        let variables: Vec<_> = names.iter().zip(impure).map(declare).collect();
        let mut term = match used {
            Use::Test => self.truth(body)?,
            Use::Value(want) => self.value(body, want)?,
        };
        let reads: usize = names.iter().map(|_| self.forget()).sum();
        let ends_name =
            |rest: &&str| !rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        term.code = match &variables[..] {
            _ if reads == 0 => term.code,
            [only] => match term
                .code
                .strip_prefix(only.as_str())
                .filter(|rest| reads == 1 && ends_name(rest))
            {
                Some(rest) if rest.starts_with('.') => rest.into(),
                Some(rest) => {
                    rest.strip_prefix(" | ").map_or_else(|| format!(".{rest}"), String::from)
                }
                None => format!(". as {only} | {}", term.code),
            },
            both => format!(". as [{}] | {}", both.join(", "), term.code),
        };
        Ok(term)
    }

    fn fold(
        &mut self,
        base: Term,
        names: [&String; 2],
        body: &Js,
        start: Option<&Js>,
    ) -> Outcome<Term> {
        let start = start.map(|start| self.value(start, Want::Exact)).transpose()?;
        let total = self.declare(names[0], Type::Any, true);
        let element = self.declare(names[1], Type::Any, base.impure);
        let step = self.value(body, Want::Exact)?.code;
        names.iter().for_each(|_| _ = self.forget());
        let (source, start) = match start {
            Some(start) => ("only(\"array\")[]", start.code),
            None => {
                ("only(\"array\")[1:][]", "if . == [] then error(\"empty\") else .[0] end".into())
            }
        };
        let filter = format!("reduce {source} as {element} ({start}; . as {total} | {step})");
        Ok(base.pipe(filter, Type::Any).impure_if(true))
    }
}
