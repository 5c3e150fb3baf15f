//! The calls of builtins.

use super::findings::{Certainty, Concern, Slip, Use};
use super::narrow::Scope;
use super::paths::some_element;
use super::reads::{call_of, reads_only_keys};
use super::signatures::{self, Arguments, harmless_input, kept_by, takes_seconds};
use super::walk::{Context, Walk, selects};
use crate::ir::{Call, Kind, Term};
use crate::shape::{ARRAY, BOOLEAN, NULL, NUMBER, OBJECT, STRING, TYPES, hint};
use crate::shape::{Format, Gap, Rest, Shape, Unit};
use crate::{Bounds, EvalError, Name, Program};
use flowgraph_value::Value;

/// Enough for a builtin to judge its arguments.
const TRIAL_STEPS: u64 = 10_000;

fn has_takes(container: u8, key: u8) -> bool {
    matches!((container, key), (NULL, _) | (OBJECT, STRING) | (ARRAY, NUMBER))
}

impl Walk<'_> {
    pub(super) fn builtin<'t>(
        &mut self,
        term: &'t Term,
        call: &'t Call,
        scope: &Scope<'t>,
    ) -> Shape {
        let (name, signature) = (call.builtin.name, signatures::of(call));
        if let ("select", [test]) = (name, &call.arguments[..]) {
            return self.select(term, test, scope);
        }
        if name == "map" && self.maps_item(term, call, scope) {
            return Shape::unknown();
        }
        let is_fine = self.needs(term, scope.origin, &scope.dot, Use::Input(name), signature.input);
        let arguments = self.arguments(call, signature.arguments, scope);
        if !is_fine || !self.accepts(term, call, &arguments, scope) {
            return Shape::unknown();
        }
        self.misleads(term, call, &arguments, scope);
        result(call, &scope.dot, arguments.last()).unwrap_or(Shape::of_types(signature.result))
    }

    fn select<'t>(&mut self, term: &Term, test: &'t Term, scope: &Scope<'t>) -> Shape {
        let (list, mut keys) = (&scope.dot, Vec::new());
        if list.is("array") && reads_only_keys(test, &mut keys) {
            let element = list.element();
            let has = |key| element.record().is_some_and(|it| it.fields.contains_key(key));
            if keys.first().is_some_and(has) && self.takes_remarks() {
                self.doubts(term, |_| Concern::SelectsList);
                return Shape::unknown();
            }
        }
        let [_, when_true] = self.condition(test, scope).scopes;
        when_true.map(|scope| scope.dot).unwrap_or_default()
    }

    /// Checks for `item | map(.id)`, where it is the item that has an `id`. Tells whether it is that.
    fn maps_item(&mut self, term: &Term, call: &Call, scope: &Scope) -> bool {
        let is_item = scope.origin.is_some_and(|it| matches!(it.kind, Kind::Name(Name::Item)));
        let Some(record) = scope.dot.record().filter(|_| is_item && scope.dot.is("object")) else {
            return false;
        };
        let mut keys = Vec::new();
        call.arguments.iter().for_each(|change| _ = reads_only_keys(change, &mut keys));
        let is_slip = keys.first().is_some_and(|key| record.fields.contains_key(key))
            && record.fields.values().any(|member| member.rules_out(["object"]));
        if is_slip {
            self.doubts(term, |walk| Concern::MapsItem(walk.operand(scope.origin, &scope.dot)));
        }
        is_slip
    }

    fn arguments<'t>(&mut self, call: &'t Call, how: Arguments, scope: &Scope<'t>) -> Vec<Shape> {
        if call.arguments.is_empty() {
            return Vec::new();
        }
        let (inner, scope) = match how {
            Arguments::Values(_) => (Context::PLAIN, scope.clone()),
            Arguments::Lazily => (Context::BRANCH, scope.clone()),
            Arguments::Chained => {
                let [source, test] = &call.arguments[..] else { return Vec::new() };
                let test = |walk: &mut Self, scope: &Scope<'t>| walk.term(test, scope);
                return vec![self.within(Context::BRANCH, |walk| walk.piped(source, scope, test))];
            }
            Arguments::OnElements => (Context::EACH, scope.on(scope.dot.contents(), None)),
            Arguments::Otherwise => (Context::BRANCH, scope.on(Shape::unknown(), None)),
        };
        let shapes =
            call.arguments.iter().map(|it| self.within(inner, |walk| walk.term(it, &scope)));
        shapes.collect()
    }

    /// Checks what a builtin needs beyond the type of its input.
    fn accepts(&mut self, term: &Term, call: &Call, arguments: &[Shape], scope: &Scope) -> bool {
        let (name, input) = (call.builtin.name, (scope.origin, &scope.dot));
        if let Arguments::Values(needed) = signatures::of(call).arguments {
            for ((argument, shape), types) in call.arguments.iter().zip(arguments).zip(needed) {
                if !self.needs(term, Some(argument), shape, Use::Argument(name), *types) {
                    return false;
                }
            }
        }
        match (name, call.arguments.first().zip(arguments.first())) {
            ("has", Some((key, shape))) => {
                self.pairs_up(term, name, [input, (Some(key), shape)], has_takes)
            }
            ("in", Some((whole, shape))) => {
                self.pairs_up(term, name, [input, (Some(whole), shape)], |a, b| has_takes(b, a))
            }
            ("contains" | "inside", Some((other, shape))) => {
                self.pairs_up(term, name, [input, (Some(other), shape)], |a, b| a == b)
            }
            ("join" | "@csv" | "@tsv", _) => self.within(Context::EACH, |walk| {
                let scalars = NULL | BOOLEAN | NUMBER | STRING;
                walk.needs(term, None, &scope.dot.contents(), Use::Element(name), scalars)
            }),
            _ => self.takes_literals(term, call),
        }
    }

    /// Runs a call whose arguments are all literals, on an input that cannot be at fault.
    fn takes_literals(&mut self, term: &Term, call: &Call) -> bool {
        let is_literal = call.arguments.iter().all(|it| it.as_literal().is_some());
        let trial = || {
            let input = harmless_input(call).filter(|_| is_literal && self.takes_remarks())?;
            let source = self.setting.source.get(self.extent(term)?)?;
            let program = Program::compile(&format!("[{input} | {source}]")).ok()?;
            let bounds = Bounds::default().with_expression_steps(TRIAL_STEPS);
            program.eval(&Value::Null, &|_| None, &bounds).err()
        };
        let Some(EvalError::Raised { message, .. }) = trial() else { return true };
        self.fails(term, Certainty::Always, |_| Concern::Refused(message.to_string()));
        false
    }

    /// Checks for a call that works, but hardly as it is meant to.
    fn misleads(&mut self, term: &Term, call: &Call, arguments: &[Shape], scope: &Scope) {
        let (name, input) = (call.builtin.name, scope.dot.usual());
        let subject = |walk: &Self| walk.operand(scope.origin, &scope.dot);
        if let Some(unit) = input.unit().filter(|it| takes_seconds(name) && *it != Unit::Seconds) {
            self.doubts(term, |walk| Concern::WrongUnit(subject(walk), unit, Unit::Seconds));
        }
        match (name, call.arguments.first().zip(arguments.first())) {
            ("tostring", _) => self.minds_null(term, scope.origin, &scope.dot, Use::Printed),
            ("tonumber", _) if input.is_date() => {
                let needed = Shape::of_types(NUMBER);
                self.doubts(term, |walk| {
                    Concern::WrongType(subject(walk), Use::Input(name), needed)
                });
            }
            ("length", _) if has_fixed_keys(&input) => {
                self.doubts(term, |walk| Concern::CountsKeys(subject(walk)));
            }
            ("sort" | "min" | "max", _) if input.element().spells_numbers() => {
                self.doubts(term, |_| Concern::TextOrder(Vec::new()));
            }
            ("sort_by" | "min_by" | "max_by", Some((key, shape)))
                if shape.spells_numbers() || shape.names_ranks() =>
            {
                self.doubts(term, |walk| Concern::TextOrder(vec![walk.operand(Some(key), shape)]));
            }
            ("IN", Some((options, shape))) if call.arguments.len() == 1 => match &options.kind {
                Kind::Comma(all) if all.iter().all(|it| it.as_literal().is_some()) => {
                    for (option, value) in all.iter().filter_map(|it| Some((it, it.as_literal()?)))
                    {
                        let option = (Some(option), &Shape::constant(value));
                        self.can_be_equal(term, [(scope.origin, &scope.dot), option]);
                    }
                }
                _ => self.can_be_equal(term, [(scope.origin, &scope.dot), (Some(options), shape)]),
            },
            ("has", Some((key, _))) => {
                let Some(key) = key.as_literal().and_then(Value::as_text) else { return };
                let member = input.within(OBJECT).field(key);
                if member.has_hint(hint::NULL) && !member.has_hint(hint::ABSENT | hint::UNEVEN) {
                    self.doubts(term, |_| Concern::HasNull(key.clone()));
                }
            }
            ("contains", Some((part, shape))) => {
                let element = input.element();
                if element.is("string") && element.listed().is_none() && shape.is("array") {
                    self.doubts(term, |walk| Concern::Substrings(walk.operand(Some(part), shape)));
                }
            }
            ("length", _) if input.element().is("boolean") => {
                if let Some(map) =
                    scope.origin.map(last_step).filter(|it| call_of(it, "map").is_some())
                {
                    self.doubts(map, |_| Concern::CountsAll);
                }
            }
            (_, Some((pattern, shape))) => {
                let text = pattern.as_literal().and_then(Value::as_str);
                if let Some(slip) = text.and_then(|text| slip_in(call, text)) {
                    self.doubts(term, |walk| {
                        Concern::Pattern(slip, walk.operand(Some(pattern), shape))
                    });
                }
            }
            _ => {}
        }
    }
}

/// What gives the outputs of a pipeline.
fn last_step(term: &Term) -> &Term {
    if let Kind::Pipe(_, right) = &term.kind { last_step(right) } else { term }
}

/// What is wrong with the format of a date.
fn slip_in(call: &Call, text: &str) -> Option<Slip> {
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    match (call.builtin.name, call.arguments.len()) {
        ("strftime" | "strptime", _) if !text.contains('%') => Some(Slip::NoDirective),
        ("strftime" | "strptime", _) => {
            let as_month = has(&["%M"]) && has(&["%d"]) && !has(&["%m", "%b", "%B", "%H", "%I"]);
            (as_month || has(&["%H:%m"])).then_some(Slip::MonthOrMinute)
        }
        _ => None,
    }
}

/// Whether it is an object that always has the same keys, one of them with a list.
fn has_fixed_keys(shape: &Shape) -> bool {
    shape.is("object")
        && shape.record().is_some_and(|record| {
            record.rest == Rest::Closed
                && record.fields.values().any(|member| member.is("array"))
                && record.fields.values().all(|it| !it.has_hint(hint::ABSENT | hint::UNEVEN))
        })
}

/// What a call gives, where more is known than its types. `last` is what its last argument gives.
fn result(call: &Call, input: &Shape, last: Option<&Shape>) -> Option<Shape> {
    let (text, number) = (Shape::of_types(STRING), Shape::of_types(NUMBER));
    let list = |element: Shape| Shape::array(element).hinted_as(input, hint::EMPTY);
    Some(match (call.builtin.name, last) {
        ("map", Some(element)) if call.arguments.iter().any(selects) => {
            Shape::array(element.clone()).or_empty()
        }
        ("map", Some(element)) => list(element.clone()),
        ("first" | "last" | "limit", Some(output)) => output.clone().or_null(),
        ("first" | "last", None) => some_element(input),
        ("min" | "max" | "min_by" | "max_by", _) => some_element(&input.within(ARRAY)),
        ("sort" | "sort_by" | "unique" | "unique_by", _) => input.only("array"),
        ("reverse", _) if input.types() == ARRAY => input.clone(),
        ("group_by", _) => list(Shape::array(input.element())),
        ("add", None) => sum(input),
        ("split", _) => Shape::array(text),
        ("keys" | "keys_unsorted", _) if input.is("object") => Shape::array(text),
        ("to_entries", _) if input.is("object") => {
            let entry = [("key", text), ("value", input.contents())];
            Shape::array(Shape::object(entry, Rest::Closed))
        }
        ("index" | "rindex", _) if input.is("array") || input.is("string") => {
            let is_plain = last.is_some_and(|part| !part.may_be("object")) || input.is("array");
            is_plain.then(|| Shape::between(0, None).or_gap(Gap::Null))?
        }
        ("length", _) if !input.may_be("number") => Shape::between(0, None),
        ("type", _) => Shape::one_of(TYPES.map(|(name, _)| name.into())),
        ("tostring", _) if input.is("number") => {
            text.with_format(Some(Format::Numeric)).hinted_as(input, hint::FRACTION)
        }
        ("tofixed", _) => text.with_format(Some(Format::Numeric)).hinted(hint::FRACTION),
        ("tonumber", _) => number.hinted_as(input, hint::FRACTION),
        ("ascii_downcase" | "downcase", _) => recased(input, true)?,
        ("ascii_upcase" | "upcase", _) => recased(input, false)?,
        ("floor" | "ceil" | "round" | "trunc", _) => number.with_format(input.format()),
        ("fromdate" | "fromdateiso8601" | "mktime" | "dateadd" | "datetrunc" | "settime", _) => {
            number.with_format(Some(Format::Time(Unit::Seconds)))
        }
        ("todate" | "todateiso8601", _) => text.with_format(Some(Format::DateTime)),
        ("strftime", _) => {
            let format = call.arguments.first()?.as_literal()?;
            text.with_format((*format == "%F" || *format == "%Y-%m-%d").then_some(Format::Date))
        }
        (name, _) => input.within(kept_by(name)?),
    })
}

/// What `add` gives.
fn sum(list: &Shape) -> Shape {
    let element = list.contents();
    let total = match element.types() & !NULL {
        NUMBER => Shape::of_types(NUMBER).hinted_as(&element, hint::FRACTION),
        STRING => Shape::of_types(STRING),
        ARRAY => element.without_null(),
        _ => Shape::unknown(),
    };
    if list.has_hint(hint::EMPTY) { total.or_gap(Gap::NoElement) } else { total.or_null() }
}

/// The listed texts of a shape in another case.
fn recased(input: &Shape, to_lower: bool) -> Option<Shape> {
    let recase = |value: &Value| {
        let text = value.as_str().filter(|text| text.is_ascii())?;
        Some(Value::from(if to_lower { text.to_lowercase() } else { text.to_uppercase() }))
    };
    let values = input.listed()?.iter().map(recase).collect::<Option<Vec<_>>>()?;
    Some(Shape::one_of(values).hinted_as(input, hint::CONSTANT))
}
