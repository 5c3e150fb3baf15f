//! The binary operators, and the types that they take.

use super::Purpose;
use super::extent::is_path;
use super::findings::{Certainty, Concern, Remark, Use};
use super::narrow::Scope;
use super::reads::call_of;
use super::walk::Walk;
use crate::NullOrder;
use crate::ir::{Kind, Operator, Outputs, Term};
use crate::shape::{ARRAY, BOOLEAN, FALSE, NULL, NUMBER, OBJECT, STRING, TRUE, TYPES, hint};
use crate::shape::{Format, Shape, Unit};
use flowgraph_value::Value;
use std::cmp::Ordering;

/// As seconds this is the year 5138, and as milliseconds 1973.
const LEAST_MILLISECONDS: f64 = 1e11;

/// Which operand is compared with one value, and its values where the result is false and true.
type Compared = Option<(usize, [Shape; 2])>;

/// A term, if it is written anywhere, and what it gives.
pub(super) type Given<'g> = (Option<&'g Term>, &'g Shape);

fn symbol(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::Divide => "/",
        Operator::Remainder => "%",
        Operator::Equal => "==",
        Operator::NotEqual => "!=",
        Operator::Less => "<",
        Operator::LessOrEqual => "<=",
        Operator::Greater => ">",
        Operator::GreaterOrEqual => ">=",
    }
}

fn order_test(operator: Operator) -> Option<fn(Ordering) -> bool> {
    match operator {
        Operator::Less => Some(Ordering::is_lt),
        Operator::LessOrEqual => Some(Ordering::is_le),
        Operator::Greater => Some(Ordering::is_gt),
        Operator::GreaterOrEqual => Some(Ordering::is_ge),
        _ => None,
    }
}

fn compares(operator: Operator) -> bool {
    matches!(operator, Operator::Equal | Operator::NotEqual) || order_test(operator).is_some()
}

/// Whether an arithmetic operator takes values of these two types.
fn computes(operator: Operator, left: u8, right: u8) -> bool {
    match (left, right) {
        (NUMBER, NUMBER) => true,
        (NULL, _) | (_, NULL) => operator == Operator::Add,
        (STRING, STRING) => matches!(operator, Operator::Add | Operator::Divide),
        (ARRAY, ARRAY) => matches!(operator, Operator::Add | Operator::Subtract),
        (OBJECT, OBJECT) => matches!(operator, Operator::Add | Operator::Multiply),
        (STRING, NUMBER) | (NUMBER, STRING) => operator == Operator::Multiply,
        _ => false,
    }
}

/// Whether `takes` holds for one type of each set.
fn any_pair(left: u8, right: u8, takes: &impl Fn(u8, u8) -> bool) -> bool {
    let each =
        |types: u8| TYPES.into_iter().map(|(_, bit)| bit).filter(move |bit| types & bit != 0);
    each(left).any(|left| each(right).any(|right| takes(left, right)))
}

/// The types of a shape but null, unless that is all it has.
fn present(shape: &Shape) -> u8 {
    if shape.is_null() { NULL } else { shape.types() & !NULL }
}

/// The value of a product of literals.
fn constant(term: &Term) -> Option<f64> {
    match &term.kind {
        Kind::Binary(Operator::Multiply, left, right) => Some(constant(right)? * constant(left)?),
        _ => term.as_literal()?.as_f64(),
    }
}

/// Whether a number next to one of seconds is a time, or a round length of time, in milliseconds.
fn is_milliseconds(number: f64) -> bool {
    let (hour, day) = (f64::from(Unit::Hours as u32), f64::from(Unit::Days as u32));
    let is_days_in_seconds = number < day && number % (day / 1000.0) == 0.0;
    number >= LEAST_MILLISECONDS || number > 0.0 && number % hour == 0.0 && !is_days_in_seconds
}

impl Walk<'_> {
    /// Checks a value, which `subject` gives, that `term` needs to have one of these types.
    pub(super) fn needs(
        &mut self,
        term: &Term,
        subject: Option<&Term>,
        shape: &Shape,
        usage: Use,
        types: u8,
    ) -> bool {
        let usual = shape.usual();
        if present(&usual) & types != 0 || usual.is_empty() {
            if types & NULL == 0 {
                self.minds_null(term, subject, shape, usage);
            }
            return true;
        }
        let certainty = match usual.types() & types {
            _ if shape.is_editable() => Certainty::Maybe,
            0 => Certainty::Always,
            _ if usual.gap().is_some() => Certainty::Maybe,
            _ => Certainty::UnlessEmpty,
        };
        self.fails(term, certainty, |walk| {
            Concern::WrongType(walk.operand(subject, shape), usage, Shape::of_types(types))
        });
        false
    }

    pub(super) fn minds_null(
        &mut self,
        term: &Term,
        subject: Option<&Term>,
        shape: &Shape,
        usage: Use,
    ) {
        if shape.gap().is_some() && subject.is_none_or(|it| it.as_literal().is_none()) {
            self.doubts(term, |walk| Concern::MayBeNull(walk.operand(subject, shape), usage));
        }
    }

    /// Checks two values that an operator or a builtin `takes` in only some pairs of types.
    pub(super) fn pairs_up(
        &mut self,
        term: &Term,
        symbol: &'static str,
        [left, right]: [Given; 2],
        takes: impl Fn(u8, u8) -> bool,
    ) -> bool {
        let (one, other) = (left.1.usual(), right.1.usual());
        if one.is_empty() || other.is_empty() {
            return true;
        } else if any_pair(present(&one), present(&other), &takes) {
            if !any_pair(NULL, present(&other), &takes) {
                self.minds_null(term, left.0, left.1, Use::Input(symbol));
            }
            if !any_pair(present(&one), NULL, &takes) {
                self.minds_null(term, right.0, right.1, Use::Input(symbol));
            }
            self.minds_mixed(term, symbol, [&one, &other], &takes);
            return true;
        }
        let certainty = match any_pair(one.types(), other.types(), &takes) {
            _ if left.1.is_editable() || right.1.is_editable() => Certainty::Maybe,
            false => Certainty::Always,
            true if one.gap().or(other.gap()).is_some() => Certainty::Maybe,
            true => Certainty::UnlessEmpty,
        };
        self.fails(term, certainty, |walk| {
            Concern::Operands(symbol, walk.operand(left.0, left.1), walk.operand(right.0, right.1))
        });
        false
    }

    /// Checks operands of which one is said to have two types, while the other has one.
    fn minds_mixed(
        &mut self,
        term: &Term,
        symbol: &'static str,
        shapes: [&Shape; 2],
        takes: &impl Fn(u8, u8) -> bool,
    ) {
        let count = |shape: &Shape| shape.type_names().filter(|name| *name != "null").count();
        // Arithmetic on unknown values gives other pairs of types, which say nothing.
        let is_mixed = |shape: &Shape| {
            count(shape) == 2 && (shape.record().is_some() || present(shape) == STRING | NUMBER)
        };
        let Some(at) = (0..2).find(|at| is_mixed(shapes[*at]) && count(shapes[1 - at]) == 1) else {
            return;
        };
        for (_, bit) in TYPES.into_iter().filter(|(_, bit)| present(shapes[at]) & bit != 0) {
            let mut pair = shapes.map(|shape| shape.clone().without_null());
            pair[at] = pair[at].within(bit);
            if !any_pair(pair[0].types(), pair[1].types(), takes) {
                // A change that suits one of the types may not suit the other, so it gets no place.
                self.doubts(term, |walk| {
                    Concern::Operands(
                        symbol,
                        walk.operand(None, &pair[0]),
                        walk.operand(None, &pair[1]),
                    )
                });
            }
        }
    }

    pub(super) fn binary<'t>(
        &mut self,
        term: &Term,
        operator: Operator,
        terms: [&'t Term; 2],
        scope: &Scope<'t>,
    ) -> (Shape, Compared) {
        let is_equality = matches!(operator, Operator::Equal | Operator::NotEqual);
        let shapes = [0, 1].map(|at| {
            let known = self.misses.len();
            let shape = self.term(terms[at], scope);
            if is_equality && terms[1 - at].as_literal().is_some_and(Value::is_null) {
                self.probe(terms[at], known);
            }
            shape
        });
        let given = [0, 1].map(|at| (Some(terms[at]), &shapes[at]));
        if !compares(operator) {
            return (self.arithmetic(term, operator, terms, &shapes), None);
        }
        self.same_units(term, terms, &shapes);
        let compared = match order_test(operator) {
            Some(holds) => self.order(term, operator, holds, given),
            None => self.equality(term, operator == Operator::Equal, given),
        };
        let outcomes = compared.as_ref().map_or(BOOLEAN, |(_, [when_false, when_true])| {
            let given = |side: &Shape, bit| if side.is_empty() { 0 } else { bit };
            given(when_false, FALSE) | given(when_true, TRUE)
        });
        (Shape::of_types(outcomes), compared)
    }

    fn equality(&mut self, term: &Term, wants_equal: bool, given: [Given; 2]) -> Compared {
        let [(_, left), (_, right)] = given;
        self.can_be_equal(term, given);
        let is_blank =
            |(term, _): Given| term.and_then(Term::as_literal).is_some_and(|it| *it == "");
        // A test that minds null at all is taken to mind it here.
        if is_blank(given[1]) && !self.setting.source.contains("null") {
            self.minds_null(term, given[0].0, left, Use::Blank);
        }
        let (at, [equal, other]) = match (left.single(), right.single()) {
            (_, Some(literal)) => (0, left.split_at(&literal)),
            (Some(literal), _) => (1, right.split_at(&literal)),
            _ if !left.overlaps(right) => (0, [Shape::default(), left.clone()]),
            _ => return None,
        };
        Some((at, if wants_equal { [other, equal] } else { [equal, other] }))
    }

    pub(super) fn can_be_equal(&mut self, term: &Term, [left, right]: [Given; 2]) {
        let [one, other] = [left, right].map(|(_, shape)| shape.usual().without_null());
        let is_setting = |(term, shape): Given| {
            shape.is_constant() && term.is_none_or(|it| it.as_literal().is_none())
        };
        let has_same_type = one.type_names().any(|name| other.may_be(name));
        let is_meant = has_same_type && (is_setting(left) || is_setting(right))
            || one.is("boolean") && other.is("boolean")
            || one.is_constant() && other.is_constant() && has_same_type;
        let formats_differ = one.is_date() && other.is_date() && one.format() != other.format();
        let are_apart = !one.is_empty() && !other.is_empty() && !one.overlaps(&other);
        if are_apart && !is_meant || formats_differ {
            self.doubts(term, |walk| {
                Concern::NeverEqual(walk.operand(left.0, left.1), walk.operand(right.0, right.1))
            });
        }
    }

    fn order(
        &mut self,
        term: &Term,
        operator: Operator,
        holds: fn(Ordering) -> bool,
        given: [Given; 2],
    ) -> Compared {
        let [(_, left), (_, right)] = given;
        let null_fails = self.setting.purpose == Purpose::Test(NullOrder::Fails);
        let takes = |a, b| if a == NULL || b == NULL { !null_fails } else { a == b };
        if !self.pairs_up(term, symbol(operator), given, takes) {
            return None;
        }
        // Null is expected to be less than all else, as it is in jq and in a sort.
        let (lesser, shape) = given[usize::from(holds(Ordering::Greater))];
        if !null_fails && shape.has_hint(hint::NULL | hint::ABSENT) {
            self.minds_null(term, lesser, shape, Use::Ordered);
        }
        self.orders_texts(term, given);
        let (at, literal) = match (left.single(), right.single()) {
            (_, Some(literal)) => (0, literal),
            (literal, _) => (1, literal?),
        };
        let (subject, shape) = given[at];
        let holds = |order: Ordering| holds(if at == 0 { order } else { order.reverse() });
        if literal.is_null() {
            return Some((at, [shape.clone(), Shape::default()]));
        }
        let usual = shape.usual();
        let is_never_true = usual.is("number") && usual.ordered(&literal, holds).is_empty();
        if is_never_true && !shape.is_constant() && !self.reads_constant {
            self.doubts(term, |walk| Concern::OutOfRange(walk.operand(subject, shape)));
        }
        let nulls = if null_fails { Shape::default() } else { shape.within(NULL) };
        let when_false = shape.ordered(&literal, |order| !holds(order)).or(&nulls);
        Some((at, [when_false, shape.ordered(&literal, holds)]))
    }

    fn orders_texts(&mut self, term: &Term, given: [Given; 2]) {
        let [left, right] = given.map(|(_, shape)| shape.usual());
        let both = left.is("string") && right.is("string") && !left.is_date() && !right.is_date();
        let is_year = |shape: &Shape| {
            shape.single().is_some_and(|it| {
                it.as_str().is_some_and(|text| {
                    text.len() == 4 && text.starts_with("20") && !text.ends_with("00")
                })
            })
        };
        let misleads =
            |shape: &Shape| shape.spells_numbers() && !is_year(shape) || shape.names_ranks();
        if both && (misleads(&left) || misleads(&right)) {
            self.doubts(term, |walk| {
                Concern::TextOrder(given.map(|(term, shape)| walk.operand(term, shape)).into())
            });
        }
    }

    /// Checks two numbers that are compared, added or subtracted, and gives their unit.
    fn same_units(&mut self, term: &Term, terms: [&Term; 2], shapes: &[Shape; 2]) -> Option<Unit> {
        let units = [0, 1].map(|at| {
            let is_beside_seconds = shapes[1 - at].unit() == Some(Unit::Seconds);
            let is_large = is_beside_seconds && constant(terms[at]).is_some_and(is_milliseconds);
            shapes[at].unit().or(is_large.then_some(Unit::Milliseconds))
        });
        let [Some(left), Some(right)] = units else { return units[0].or(units[1]) };
        let (at, found, needed) =
            if right == Unit::Seconds { (0, left, right) } else { (1, right, left) };
        if found != needed {
            self.doubts(term, |walk| {
                Concern::WrongUnit(walk.operand(Some(terms[at]), &shapes[at]), found, needed)
            });
        }
        Some(needed)
    }

    /// The unit of a time that is divided by a literal.
    fn divided_unit(&mut self, term: &Term, time: &Shape, divisor: &Term) -> Option<Unit> {
        let (unit, number) = time.unit().zip(constant(divisor))?;
        let fits_milliseconds = Unit::Milliseconds.times(1.0 / number).is_some();
        if unit == Unit::Seconds && number > 1.0 && fits_milliseconds {
            self.doubts(term, |walk| {
                let divisor = walk.operand(Some(divisor), &Shape::of_types(NUMBER));
                Concern::WrongUnit(divisor, Unit::Milliseconds, Unit::Seconds)
            });
        }
        unit.times(1.0 / number)
    }

    fn arithmetic(
        &mut self,
        term: &Term,
        operator: Operator,
        terms: [&Term; 2],
        shapes: &[Shape; 2],
    ) -> Shape {
        let [left, right] = shapes;
        let given = [0, 1].map(|at| (Some(terms[at]), &shapes[at]));
        if !self.pairs_up(term, symbol(operator), given, |a, b| computes(operator, a, b)) {
            // The rest of a text is checked as if this part were mended.
            let is_text = operator == Operator::Add && left.is("string") && !is_path(terms[0]);
            return if is_text { Shape::of_types(STRING).opened() } else { Shape::unknown() };
        }
        let both = |name| left.may_be(name) && right.may_be(name);
        let repeats = |at: usize| shapes[at].may_be("string") && shapes[1 - at].may_be("number");
        let others = match operator {
            Operator::Add => left.plus(right),
            Operator::Subtract => left.only("array").or_empty(),
            Operator::Multiply if both("object") || repeats(0) || repeats(1) => {
                let is_data = |at: &usize| {
                    shapes[*at].usual().is("string") && !shapes[*at].is_constant() && repeats(*at)
                };
                if let Some(at) = (0..2).find(is_data) {
                    let text = Some(terms[at]);
                    self.doubts(term, |walk| Concern::Repeats(walk.operand(text, &shapes[at])));
                }
                return Shape::unknown();
            }
            Operator::Divide if both("string") => Shape::of_types(ARRAY),
            _ => Shape::default(),
        };
        let unit = match operator {
            Operator::Add | Operator::Subtract => self.same_units(term, terms, shapes),
            Operator::Multiply => {
                (0..2).find_map(|at| shapes[at].unit()?.times(constant(terms[1 - at])?))
            }
            Operator::Divide => self.divided_unit(term, left, terms[1]),
            _ => None,
        };
        let result =
            if operator == Operator::Add { others } else { others.or(&Shape::of_types(NUMBER)) };
        let result = result.with_format(unit.map(Format::Time));
        match operator {
            Operator::Remainder => result,
            Operator::Divide => result.hinted(hint::FRACTION),
            _ => result.hinted_as(left, hint::FRACTION).hinted_as(right, hint::FRACTION),
        }
    }

    /// Checks for `a and b | f`, which pipes all of `a and b`. Tells whether it is that.
    pub(super) fn pipes_test(&mut self, left: &Term, right: &Term) -> bool {
        let is_negated = call_of(right, "not").is_some();
        let (symbol, mut last) = match &left.kind {
            Kind::And(_, last) => ("and", &**last),
            Kind::Or(_, last) => ("or", &**last),
            Kind::Binary(operator, _, last) if compares(*operator) && !is_negated => {
                (symbol(*operator), &**last)
            }
            _ => return false,
        };
        let mut first = right;
        while let Kind::Pipe(before, _) | Kind::Binary(_, before, _) | Kind::And(before, _) =
            &first.kind
        {
            first = before;
        }
        let Kind::Builtin(call) = &first.kind else { return false };
        let refuses =
            super::signatures::of(call).input & BOOLEAN == 0 && right.outputs == Outputs::One;
        if let Kind::Binary(_, _, operand) = &last.kind
            && refuses
        {
            last = operand;
        }
        let is_slip = refuses || is_negated && !matches!(last.kind, Kind::Binary(..));
        if !is_slip || !self.takes_remarks() || !self.is_bare(left) {
            return false;
        }
        let certainty = if refuses { self.context.certainty } else { Certainty::Maybe };
        let certainty = certainty.max(super::walk::Context::after(left).certainty);
        // Either reading of a `not` may be meant, so that gets no group.
        let span = if refuses { self.span_over(last, right) } else { self.span(right) };
        let concern =
            if refuses { Concern::Precedence(symbol) } else { Concern::NegatesAll(symbol) };
        self.remarks.push(Remark { concern, span, certainty });
        true
    }

    /// Checks for `x // 0 > 1`, in which all of `0 > 1` is the default.
    pub(super) fn defaults_too_much(&mut self, left: &Term, right: &Term) {
        let Kind::Binary(outermost, ..) = &right.kind else { return };
        let mut first = right;
        while let Kind::Binary(_, before, _) = &first.kind {
            first = before;
        }
        let Some(default) = first.as_literal() else { return };
        let is_neutral = default.as_i64() == Some(0) || *default == "";
        if (compares(*outermost) || is_neutral) && self.takes_remarks() && self.is_bare(right) {
            let (span, certainty) = (self.span_over(left, first), Certainty::Maybe);
            self.remarks.push(Remark { concern: Concern::Precedence("//"), span, certainty });
        }
    }
}
