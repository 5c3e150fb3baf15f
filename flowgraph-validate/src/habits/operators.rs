//! Operators. `0` and `""` are false in JavaScript and true in jq, so tests go by the type.

use super::Need;
use super::dates::milliseconds;
use super::scope::is_only;
use super::tree::{Binary, Kind, Level, Node};
use super::writer::{Term, Writer};
use flowgraph::node::Shape;
use std::ops::Range;

/// The values besides null and false that count as false, by their type.
type Falsy = &'static [(&'static str, &'static str)];

const IN_JAVASCRIPT: Falsy = &[("number", "0"), ("string", "\"\"")];
const IN_PYTHON: Falsy = &[("number", "0"), ("string", "\"\""), ("array", "[]"), ("object", "{}")];

fn falsy_values(shape: &Shape, falsy: Falsy) -> Vec<&'static str> {
    falsy.iter().filter(|(name, _)| shape.may_be(name)).map(|(_, value)| *value).collect()
}

/// Whether it gives true or false by its form.
pub(super) fn is_test(node: &Node<'_>) -> bool {
    match &node.kind {
        Kind::Group(inner) => is_test(inner),
        Kind::Prefix { operator, .. } => matches!(*operator, "!" | "not" | "NOT"),
        Kind::Binary(binary) if matches!(binary.level, Level::Or | Level::And) => {
            is_test(&binary.right)
        }
        Kind::Binary(binary) => binary.level == Level::Comparison,
        _ => false,
    }
}

pub(super) fn negated(test: &Term) -> Term {
    test.piped("not").giving("boolean")
}

impl<'a> Writer<'a> {
    /// Whether JavaScript takes the value for true.
    pub(super) fn truth(&self, term: &Term) -> Term {
        self.has_truth(term, true, IN_JAVASCRIPT)
    }

    fn has_truth(&self, term: &Term, wanted: bool, falsy: Falsy) -> Term {
        let shape = self.shape(term);
        let compare = |left: &Term, value: &str| {
            left.joined(if wanted { "!=" } else { "==" }, Level::Comparison, &Term::atom(value))
        };
        let is_false = match falsy_values(&shape, falsy)[..] {
            [] if is_only(&shape, "boolean") && wanted => return term.clone(),
            [] if !shape.may_be("boolean") => return compare(term, "null"),
            [] => negated(term),
            [only] if !shape.may_be("null") && !shape.may_be("boolean") => {
                return compare(term, only);
            }
            [only] => {
                return compare(&term.joined("//", Level::Alternative, &Term::atom(only)), only);
            }
            ref several => term.piped(&format!("IN(null, false, {})", several.join(", "))),
        };
        if wanted { negated(&is_false) } else { is_false.giving("boolean") }
    }

    /// An operand of a foreign test.
    pub(super) fn test(&mut self, node: &Node<'a>) -> Option<Term> {
        let term = self.write(node, Need::Test)?;
        Some(self.truth(&term))
    }

    pub(super) fn prefix(
        &mut self,
        node: &Node<'a>,
        operator: &str,
        operand: &Node<'a>,
    ) -> Option<Term> {
        let span = node.span.start..node.span.start + operator.len();
        match operator {
            "-" => {
                let jq = format!("-{}", self.value(operand)?.at(Level::Atom));
                Some(Term::new(Level::Prefix, jq).giving("number"))
            }
            "..." => {
                self.note(span, "...x", "x[]");
                Some(Term::atom(self.value(operand)?.at(Level::Atom) + "[]"))
            }
            "typeof" => {
                self.note(span, "typeof x", "x | type");
                Some(self.value(operand)?.piped("type").giving("string"))
            }
            "new" => self.seconds_of(node).map(|seconds| seconds.piped("todate").giving("string")),
            _ => {
                let (foreign, falsy) =
                    if operator == "!" { ("!x", IN_JAVASCRIPT) } else { ("not x", IN_PYTHON) };
                self.note(span, foreign, "x | not");
                let term = self.write(operand, Need::Test)?;
                Some(self.has_truth(&term, false, falsy))
            }
        }
    }

    pub(super) fn choice(
        &mut self,
        [test, then, otherwise]: &[Node<'a>; 3],
        span: Range<usize>,
        need: Need,
    ) -> Option<Term> {
        let (foreign, falsy) = match &self.source[span.clone()] {
            "?" => ("a ? b : c", IN_JAVASCRIPT),
            _ => ("b if a else c", IN_PYTHON),
        };
        self.note(span, foreign, "if a then b else c end");
        let test = self.write(test, Need::Test)?;
        let test = self.has_truth(&test, true, falsy);
        Some(Term::choice(&test, &self.write_as(then, need)?, &self.write_as(otherwise, need)?))
    }

    pub(super) fn binary(&mut self, binary: &Binary<'a>, need: Need) -> Option<Term> {
        let Binary { left, operator, level, right, .. } = binary;
        if let Some(missing) = super::grouping::missing(binary, self.source, need) {
            self.missing = Some(missing);
            return None;
        }
        let has_literal = matches!(right.kind, Kind::Text(..) | Kind::Number);
        match *operator {
            "|" => self.pipe(binary, need),
            "&&" | "||" => self.short_circuit(binary, need),
            "or" if need == Need::Value && has_literal && !is_test(left) => {
                self.note(binary.operator_span.clone(), "x or default", "x // default");
                let (left, right) = (self.value(left)?, self.value(right)?);
                Some(self.first_true(&left, &right, IN_PYTHON))
            }
            "and" | "or" | "AND" | "OR" => {
                let word = self.respelt(binary, if *level == Level::Or { "or" } else { "and" });
                let left = self.write_as(left, Need::Test)?;
                Some(left.joined(word, *level, &self.write_as(right, Need::Test)?))
            }
            "??" => {
                self.respelt(binary, "//");
                let (left, right) = (self.value(left)?, self.value(right)?);
                Some(self.unless_null(&left, &right))
            }
            "**" => {
                self.respelt(binary, "pow(a; b)");
                let jq = format!("pow({}; {})", self.value(left)?.jq, self.value(right)?.jq);
                Some(Term::atom(jq).giving("number"))
            }
            "in" | "IN" | "not in" | "NOT IN" | "contains" => self.membership(binary),
            _ if *level == Level::Comparison => self.comparison(binary),
            "+" => self.sum(binary),
            // The `%` of jq cuts fractions off first.
            "%" if self.written(right) == "1"
                || self.written(right).parse::<f64>().is_ok_and(|it| it.fract() != 0.0)
                || self.scope.shape(self.written(left)).has_fractions() =>
            {
                None
            }
            _ => self.arithmetic(binary),
        }
    }

    /// Notes the operator as a habit, unless it is the one of jq.
    fn respelt(&mut self, binary: &Binary<'a>, jq: &'static str) -> &'static str {
        if binary.operator != jq {
            self.note(binary.operator_span.clone(), binary.operator, jq);
        }
        jq
    }

    fn pipe(&mut self, binary: &Binary<'a>, need: Need) -> Option<Term> {
        let left = self.value(&binary.left)?;
        let right = self.behind(&left.jq, |this| this.write_as(&binary.right, need))?;
        Some(Term { gives: right.gives, ..left.joined("|", Level::Pipe, &right) })
    }

    fn short_circuit(&mut self, binary: &Binary<'a>, need: Need) -> Option<Term> {
        let is_or = binary.level == Level::Or;
        let word = if is_or { "or" } else { "and" };
        let need = if is_test(&binary.right) { Need::Test } else { need };
        let (left, right) = (self.write(&binary.left, need)?, self.write(&binary.right, need)?);
        let is_boolean = |term: &Term| is_only(&self.shape(term), "boolean");
        let follows_test = is_or && is_test(&binary.left) && right.gives.is_none();
        if need == Need::Test || is_boolean(&right) && (!is_or || is_boolean(&left)) || follows_test
        {
            self.respelt(binary, word);
            return Some(self.truth(&left).joined(word, binary.level, &self.truth(&right)));
        }
        self.respelt(binary, if is_or { "//" } else { "if a then b else a end" });
        Some(match is_or {
            true => self.first_true(&left, &right, IN_JAVASCRIPT),
            false => Term::choice(&self.truth(&left), &right, &left),
        })
    }

    fn first_true(&self, left: &Term, right: &Term, falsy: Falsy) -> Term {
        let values = falsy_values(&self.shape(left), falsy).into_iter();
        let tests: Vec<_> = values
            .filter(|value| *value != right.jq)
            .map(|value| format!(". != {value}"))
            .collect();
        let kept = match tests.is_empty() {
            true => left.clone(),
            false => left.piped(&format!("select({})", tests.join(" and "))),
        };
        kept.joined("//", Level::Alternative, right)
    }

    /// `//` would replace `false` too.
    pub(super) fn unless_null(&self, left: &Term, right: &Term) -> Term {
        let (own, other) = (self.shape(left), self.shape(right));
        let is_unknown = own.may_be("array") && own.may_be("number");
        let may_be_false = own.may_be("boolean") && (!is_unknown || other.may_be("boolean"));
        if may_be_false && right.jq != "false" {
            let is_null = left.joined("==", Level::Comparison, &Term::atom("null"));
            return Term::choice(&is_null, right, left);
        }
        left.joined("//", Level::Alternative, right)
    }

    fn membership(&mut self, binary: &Binary<'a>) -> Option<Term> {
        self.respelt(binary, "index(x) != null");
        let (mut part, mut whole) = (&binary.left, &binary.right);
        if binary.operator == "contains" {
            std::mem::swap(&mut part, &mut whole);
        }
        let (part, mut all) = (self.value(part)?, self.value(whole)?);
        if let Kind::Group(inner) = &whole.kind
            && inner.as_binary().is_some_and(|it| it.level == Level::Comma)
        {
            all = Term::atom(format!("[{}]", all.jq.strip_prefix('(')?.strip_suffix(')')?));
        }
        let shape = self.shape(&all);
        let test = match shape.may_be("object") {
            true if is_only(&shape, "object") => self.applied(&all, "has({0})", &[part]),
            true => {
                let either = "if type == \"object\" then has({0}) else index({0}) != null end";
                self.applied(&all, either, &[part])
            }
            false => self.includes(&all, part),
        };
        let is_negated = binary.operator.contains(' ');
        Some(if is_negated { negated(&test) } else { test.giving("boolean") })
    }

    /// On an array, jq's `contains` would also find a part of an element.
    pub(super) fn includes(&mut self, whole: &Term, part: Term) -> Term {
        let is_text = is_only(&self.shape(whole), "string");
        let filter = if is_text { "contains({0})" } else { "index({0}) != null" };
        self.applied(whole, filter, &[part]).giving("boolean")
    }

    fn comparison(&mut self, binary: &Binary<'a>) -> Option<Term> {
        let jq = match binary.operator {
            "===" | "is" => "==",
            "!==" | "<>" | "is not" => "!=",
            same => same,
        };
        let operator = self.respelt(binary, jq);
        let is_order = |operator| matches!(operator, "<" | "<=" | ">" | ">=");
        if let Some(first) = binary.left.as_binary().filter(|it| is_order(it.operator))
            && is_order(operator)
        {
            self.note(binary.operator_span.clone(), "a < b < c", "a < b and b < c");
            // A longer chain would be written twice for each link.
            let is_long = first.left.as_binary().is_some_and(|it| it.level == Level::Comparison);
            let middle = self.operand(Some(&first.right).filter(|_| !is_long)?)?;
            let lower =
                self.operand(&first.left)?.joined(first.operator, Level::Comparison, &middle);
            let upper = middle.joined(operator, Level::Comparison, &self.operand(&binary.right)?);
            return Some(lower.joined("and", Level::And, &upper));
        }
        let (left, mut right) = (self.operand(&binary.left)?, self.operand(&binary.right)?);
        if self.written(&binary.left).starts_with("typeof") && right.jq == "\"undefined\"" {
            right = Term::atom("\"null\"");
        }
        Some(left.joined(operator, Level::Comparison, &right))
    }

    /// As a number, a date of JavaScript is its milliseconds.
    fn operand(&mut self, node: &Node<'a>) -> Option<Term> {
        match node.kind {
            Kind::Prefix { operator: "new", .. } => Some(milliseconds(&self.seconds_of(node)?)),
            _ => self.value(node),
        }
    }

    fn arithmetic(&mut self, binary: &Binary<'a>) -> Option<Term> {
        let before = self.habits.len();
        let left = self.operand(&binary.left)?;
        let is_foreign = self.habits.len() > before;
        let right = match binary.operator {
            "|=" => self.behind(&left.jq, |this| this.value(&binary.right)),
            _ => self.operand(&binary.right),
        }?;
        // Python's `len(x) // 2` divides.
        if binary.operator == "//" && is_foreign && left.gives == Some("number") && right.jq != "0"
        {
            return None;
        }
        let term = left.joined(binary.operator, binary.level, &right);
        let are_numbers = binary.level >= Level::Sum && right.gives == Some("number");
        Some(if are_numbers && left.gives != Some("string") { term.giving("number") } else { term })
    }

    /// JavaScript adds anything to a text.
    fn sum(&mut self, binary: &Binary<'a>) -> Option<Term> {
        let before = self.habits.len();
        let sides = [self.value(&binary.left)?, self.value(&binary.right)?];
        let is_foreign = self.habits.len() > before;
        if self.is_jq && !is_foreign {
            return Some(sides[0].joined("+", Level::Sum, &sides[1]));
        }
        let shapes = sides.each_ref().map(|side| self.shape(side));
        if !shapes.iter().any(|shape| is_only(shape, "string")) {
            return Some(sides[0].joined("+", Level::Sum, &sides[1]));
        }
        let [left, right] = [0, 1].map(|at| {
            let converts =
                !shapes[at].may_be("string") || is_foreign && !is_only(&shapes[at], "string");
            self.changes += usize::from(converts);
            if converts { sides[at].piped("tostring") } else { sides[at].clone() }
        });
        Some(left.joined("+", Level::Sum, &right).giving("string"))
    }
}
