//! JavaScript's operators. Where the types are known, jq's own serve.

use super::Outcome;
use super::term::{Level, Term, Type, Want};
use super::translator::Translator;
use super::tree::Js;

fn operation(left: &Term, operator: &str, right: &Term, of: Type) -> Term {
    let impure = of == Type::Number && (left.impure || right.impure);
    let code = format!("{} {operator} {}", left.operand(), right.operand());
    Term::new(code, of, Level::Operation).impure_if(impure)
}

/// jq's integers are exact beyond 2^53, where JavaScript rounds.
fn arithmetic(left: &Term, operator: &str, right: &Term) -> Term {
    let result = operation(left, operator, right, Type::Number);
    if operator == "/" { result } else { result.pipe("double", Type::Number) }
}

fn negated_if(negate: bool, term: Term) -> Term {
    if negate { term.pipe("not", Type::Boolean) } else { term }
}

impl Translator<'_> {
    /// `Boolean(js)`.
    pub(super) fn truth(&mut self, js: &Js) -> Outcome<Term> {
        if let Js::Binary(operator @ ("&&" | "||"), left, right) = js {
            let word = if *operator == "&&" { "and" } else { "or" };
            return Ok(operation(&self.truth(left)?, word, &self.truth(right)?, Type::Boolean));
        }
        // Infinity is true, and would be lost on the way to a loose value.
        let want =
            if matches!(js, Js::Member(..) | Js::Optional(..)) { Want::Loose } else { Want::Exact };
        let term = self.value(js, want)?;
        Ok(if term.of == Type::Boolean { term } else { term.pipe("truthy", Type::Boolean) })
    }

    pub(super) fn unary(&mut self, operator: &str, operand: &Js) -> Outcome<Term> {
        Ok(match operator {
            "!" => negated_if(true, self.truth(operand)?),
            "+" => self.number(operand)?,
            "-" => {
                let number = self.number(operand)?;
                Term { code: format!("-{}", number.operand()), level: Level::Operation, ..number }
            }
            "typeof" => match self.term(operand, Want::Exact)? {
                Term { of: Type::Time | Type::Date, .. } => Term::literal(&"object".into()),
                other => other.value()?.pipe("type_of", Type::String),
            },
            _ => return Err(format!("`{operator}` cannot be translated")),
        })
    }

    pub(super) fn binary(
        &mut self,
        operator: &str,
        left: &Js,
        right: &Js,
        want: Want,
    ) -> Outcome<Term> {
        match operator {
            "&&" | "||" | "??" => self.logical(operator, left, right, want),
            "==" | "!=" | "===" | "!==" => self.equality(operator, left, right),
            "+" => self.sum(left, right),
            "-" | "*" | "/" | "%" | "**" => {
                let (a, b) = (self.number(left)?, self.number(right)?);
                let by_zero = right.literal().and_then(|it| it.as_f64()).is_none_or(|it| it == 0.0);
                let call =
                    |name| Term::atom(format!("{name}({}; {})", a.code, b.code), Type::Number);
                Ok(match operator {
                    "/" if by_zero => {
                        self.note_divisor(right);
                        a.pipe(format!("over({})", b.code), Type::Number).impure_if(true)
                    }
                    "%" => call("fmod").impure_if(a.impure || b.impure),
                    "**" => call("pow").pipe("double", Type::Number).impure_if(true),
                    _ => arithmetic(&a, operator, &b),
                })
            }
            "<" | "<=" | ">" | ">=" => {
                let (left, right) = (self.primitive(left)?, self.primitive(right)?);
                let name =
                    [("<", "lt"), ("<=", "le"), (">", "gt")].iter().find(|it| it.0 == operator);
                Ok(left.pipe(
                    format!("{}({})", name.map_or("ge", |it| it.1), right.code),
                    Type::Boolean,
                ))
            }
            "in" => {
                self.throws = true;
                let test = format!("only(\"object\") | has({})", self.string(left)?.code);
                Ok(self.value(right, Want::Receiver)?.pipe(test, Type::Boolean))
            }
            _ => Err(format!("`{operator}` cannot be translated")),
        }
    }

    /// A time counts as its milliseconds.
    fn primitive(&mut self, js: &Js) -> Outcome<Term> {
        let term = self.term(js, Want::Exact)?;
        if matches!(term.of, Type::Time | Type::Date) { term.number() } else { term.value() }
    }

    fn sum(&mut self, left: &Js, right: &Js) -> Outcome<Term> {
        let mut side = |js| match self.term(js, Want::Exact)? {
            date @ Term { of: Type::Date, .. } => date.string(),
            time @ Term { of: Type::Time, .. } => time.number(),
            other => other.value(),
        };
        let (left, right) = (side(left)?, side(right)?);
        if left.of == Type::String || right.of == Type::String {
            let (left, right) = (left.string()?, right.string()?);
            let code = format!("{} + {}", left.at(Level::Operation), right.operand());
            return Ok(Term::new(code, Type::String, Level::Operation));
        }
        if left.of == Type::Number && right.of == Type::Number {
            return Ok(arithmetic(&left, "+", &right));
        }
        let impure = [&left, &right].iter().any(|side| side.impure && !side.code.ends_with("\")"));
        Ok(Term { impure, ..left.pipe(format!("plus({})", right.code), Type::Any) })
    }

    fn equality(&mut self, operator: &str, left: &Js, right: &Js) -> Outcome<Term> {
        let (negate, strict) = (operator.starts_with('!'), operator.len() == 3);
        let sign = if negate { "!=" } else { "==" };
        let (left, right) = if left.literal().is_some() { (right, left) } else { (left, right) };
        let is_nothing =
            *right == Js::undefined() || right.literal().is_some_and(|it| it.is_null());
        if !strict && is_nothing {
            return Ok(negated_if(
                negate,
                self.value(left, Want::Exact)?.pipe("is_nullish", Type::Boolean),
            ));
        }
        if strict && right.literal().is_some() && !is_nothing && matches!(left, Js::Member(..)) {
            let (left, right) = (self.value(left, Want::Loose)?, self.value(right, Want::Loose)?);
            return Ok(operation(&left, sign, &right, Type::Boolean));
        }
        let (a, b) = (self.term(left, Want::Exact)?, self.term(right, Want::Exact)?);
        if !is_nothing && [&a, &b].iter().any(|side| matches!(side.of, Type::Time | Type::Date)) {
            return Err("dates are never equal in JavaScript; compare their `toMillis()`".into());
        }
        let (a, b) = (a.value()?, b.value()?);
        let same_type = a.of == b.of && matches!(a.of, Type::String | Type::Boolean);
        if same_type || strict && (is_nothing || right.literal().is_some()) {
            return Ok(operation(&a, sign, &b, Type::Boolean));
        }
        self.note_equality([left, right], [&a, &b]);
        let test = format!("{}({})", if strict { "same" } else { "alike" }, b.code);
        Ok(negated_if(negate, a.pipe(test, Type::Boolean)))
    }

    fn logical(&mut self, operator: &str, left: &Js, right: &Js, want: Want) -> Outcome<Term> {
        let keeps_undefined = operator == "&&" && want == Want::Exact;
        let plain = matches!(left, Js::Member(..) | Js::Optional(..)) && !keeps_undefined;
        let left = self.value(left, if plain { Want::Loose } else { Want::Exact })?;
        let right = self.value(right, want)?;
        let (word, function) = match operator {
            "&&" => ("and", "and_then"),
            "||" => ("or", "or_else"),
            _ => ("", "or_if_null"),
        };
        let of = if left.of == right.of { left.of.clone() } else { Type::Any };
        if of == Type::Boolean && !word.is_empty() {
            return Ok(operation(&left, word, &right, of));
        }
        Ok(left.pipe(format!("{function}({})", right.code), of).impure_if(right.impure))
    }
}
