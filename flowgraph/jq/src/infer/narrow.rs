//! Tests, and what is known of the values on each side of one.

use super::findings::Concern;
use super::reads::{call_of, contains, read_by, tests_keys_or_types};
use super::walk::{Context, Walk};
use crate::Name;
use crate::ir::{Kind, Operator, Outputs, Term};
use crate::shape::{BOOLEAN, FALSE, NULL, Shape, TRUE, Tested};
use flowgraph_value::Value;
use std::sync::LazyLock;

const FALSY: u8 = NULL | FALSE;

/// The place that a bare `type` reads.
static DOT: LazyLock<Term> = LazyLock::new(|| Term::new(Kind::Identity));

/// The shapes of all that a term can read.
#[derive(Clone)]
pub(super) struct Scope<'t> {
    pub(super) dot: Shape,
    /// The term that has given `.`, if it is the left of a pipe.
    pub(super) origin: Option<&'t Term>,
    /// Whether `.` is still `item`.
    pub(super) is_own: bool,
    pub(super) item: Shape,
    /// The other names that a test has read.
    pub(super) names: Vec<(&'t Name, Shape)>,
    pub(super) variables: Vec<Shape>,
}

/// The scopes in which a test is false and true; `None` where it cannot be.
type Sides<'t> = [Option<Scope<'t>>; 2];

pub(super) struct Split<'t> {
    /// What the test gives.
    pub(super) shape: Shape,
    pub(super) scopes: Sides<'t>,
}

impl<'t> Split<'t> {
    /// That of a test that gives a boolean.
    fn of(scopes: Sides<'t>) -> Self {
        let given = |side: usize, bit| if scopes[side].is_some() { bit } else { 0 };
        Self { shape: Shape::of_types(given(0, FALSE) | given(1, TRUE)), scopes }
    }
}

/// Whether a term reads one place, of which a scope can know more.
fn is_place(term: &Term) -> bool {
    match &term.kind {
        Kind::Identity | Kind::Name(_) | Kind::Variable(_) => true,
        Kind::Field { target, optional: false, .. } => is_place(target),
        _ => false,
    }
}

impl<'t> Scope<'t> {
    pub(super) fn of_item(item: Shape) -> Self {
        let (names, variables) = (Vec::new(), Vec::new());
        Self { dot: item.clone(), origin: None, is_own: true, item, names, variables }
    }

    /// The same with another `.`.
    pub(super) fn on(&self, dot: Shape, origin: Option<&'t Term>) -> Self {
        Self { dot, origin, is_own: false, ..self.clone() }
    }

    /// What `.`, a name or a variable gives.
    pub(super) fn root(&self, term: &Term, walk: &Walk) -> Option<Shape> {
        Some(match &term.kind {
            Kind::Identity => self.dot.clone(),
            Kind::Name(name) => self.name(name, walk),
            Kind::Variable(distance) => {
                self.variables.iter().rev().nth(*distance).cloned().unwrap_or_else(Shape::unknown)
            }
            _ => return None,
        })
    }

    fn name(&self, name: &Name, walk: &Walk) -> Shape {
        match self.names.iter().find(|(known, _)| *known == name) {
            _ if *name == Name::Item => self.item.clone(),
            Some((_, shape)) => shape.clone(),
            None => (walk.setting.names)(name),
        }
    }

    fn set_name(&mut self, name: &'t Name, shape: Shape) {
        if *name != Name::Item {
            self.names.retain(|(known, _)| *known != name);
            self.names.push((name, shape));
            return;
        } else if self.is_own {
            self.dot = shape.clone();
        }
        self.item = shape;
    }

    fn get(&self, place: &Term, walk: &Walk) -> Shape {
        match &place.kind {
            Kind::Field { target, key, .. } => self.get(target, walk).field(key),
            _ => self.root(place, walk).unwrap_or_else(Shape::unknown),
        }
    }

    /// Says that a term gives only these values. It is lost unless the term is a place.
    fn set(&mut self, place: &'t Term, shape: Shape, walk: &Walk) {
        match &place.kind {
            Kind::Identity if self.is_own => self.set_name(&Name::Item, shape),
            Kind::Identity => self.dot = shape,
            Kind::Name(name) => self.set_name(name, shape),
            Kind::Variable(distance) => {
                if let Some(variable) = self.variables.iter_mut().rev().nth(*distance) {
                    *variable = shape;
                }
            }
            Kind::Field { target, key, .. } if is_place(place) => {
                let whole = self.get(target, walk);
                if whole.field(key) != shape {
                    self.set(target, whole.where_field(key, shape), walk);
                }
            }
            _ => {}
        }
    }

    /// The same behind a test that may have dealt with the gaps of what it reads.
    pub(super) fn behind(&self, test: &'t Term, walk: &Walk) -> Self {
        let (mut scope, mut tested, mut names) = (self.clone(), Tested::default(), Vec::new());
        read_by(test, &mut tested, &mut names);
        for name in names.into_iter().filter(|name| **name != Name::Item) {
            scope.set_name(name, self.name(name, walk).behind(&tested));
        }
        scope.item = self.item.behind(&tested);
        scope.dot = if self.is_own { scope.item.clone() } else { self.dot.behind(&tested) };
        scope.variables.iter_mut().for_each(|shape| *shape = shape.behind(&tested));
        scope
    }

    fn or(mut self, other: &Self) -> Self {
        self.item = self.item.or(&other.item);
        self.dot = if self.is_own { self.item.clone() } else { self.dot.or(&other.dot) };
        self.names.retain_mut(|(name, shape)| {
            let theirs = other.names.iter().find(|(known, _)| known == name);
            theirs.map(|(_, theirs)| *shape = shape.or(theirs)).is_some()
        });
        for (ours, theirs) in self.variables.iter_mut().zip(&other.variables) {
            *ours = ours.or(theirs);
        }
        self
    }
}

impl Walk<'_> {
    /// What a program that is a test gives, and the items for which it is false and true.
    pub(super) fn whole_test<'t>(
        &mut self,
        root: &'t Term,
        scope: &Scope<'t>,
        tests_shape: bool,
    ) -> (Shape, [Shape; 2]) {
        let Split { shape, scopes: [mut when_false, when_true] } = self.test(root, scope);
        if root.outputs != Outputs::One {
            when_false = Some(scope.behind(root, self));
        }
        // A literal, or a setting of the flow, is meant to stay as it is.
        let is_meant = root.as_literal().is_some() || self.reads_constant || tests_shape;
        let is_explained = !self.remarks.is_empty() || !self.misses.is_empty();
        let is_constant = when_false.is_none() != when_true.is_none();
        if is_constant && !is_meant && !is_explained && shape.is("boolean") {
            let compared = match &root.kind {
                Kind::Binary(_, left, right) if right.as_literal().is_some_and(Value::is_null) => {
                    is_place(left).then(|| self.operand(Some(left), &scope.get(left, self)))
                }
                _ => None,
            };
            self.doubts(root, |_| Concern::Constant(when_true.is_some(), compared));
        }
        (shape, [when_false, when_true].map(|side| side.map(|it| it.item).unwrap_or_default()))
    }

    /// Walks a term whose truth is all that counts.
    pub(super) fn condition<'t>(&mut self, term: &'t Term, scope: &Scope<'t>) -> Split<'t> {
        let split = self.test(term, scope);
        if is_always_true(&split.shape) && term.outputs == Outputs::One {
            self.doubts(term, |walk| Concern::AlwaysTrue(walk.operand(Some(term), &split.shape)));
        }
        split
    }

    pub(super) fn test<'t>(&mut self, term: &'t Term, scope: &Scope<'t>) -> Split<'t> {
        match &term.kind {
            Kind::And(left, right) => self.logic(term, true, [left, right], scope),
            Kind::Or(left, right) => self.logic(term, false, [left, right], scope),
            Kind::Binary(operator, left, right) if term.outputs == Outputs::One => {
                self.comparison(term, *operator, [left, right], scope)
            }
            Kind::Pipe(left, right) if call_of(right, "not").is_some() => {
                self.pipes_test(left, right);
                let [when_false, when_true] = self.condition(left, scope).scopes;
                Split::of([when_true, when_false])
            }
            Kind::Pipe(left, right) if is_place(left) => self.piped_test([left, right], scope),
            _ => self.plain_test(term, scope),
        }
    }

    fn plain_test<'t>(&mut self, term: &'t Term, scope: &Scope<'t>) -> Split<'t> {
        let shape = self.term(term, scope);
        if let Some(options) = options_of(term) {
            let mut sides = [scope.dot.clone(), Shape::default()];
            for option in options {
                let [equal, other] = sides[0].split_at(option);
                sides = [other, sides[1].or(&equal)];
            }
            let side = |dot: Shape| {
                let mut scope = scope.behind(term, self);
                scope.item = if scope.is_own { dot.clone() } else { scope.item };
                (!dot.is_empty()).then_some(Scope { dot, ..scope })
            };
            return Split::of(sides.map(side));
        }
        let sides = [shape.within(FALSY), shape.within(!FALSY)];
        Split { scopes: self.sides(term, term, sides, scope), shape }
    }

    /// The scopes in which `subject`, a part of `test`, has each of these shapes.
    fn sides<'t>(
        &self,
        test: &'t Term,
        subject: &'t Term,
        shapes: [Shape; 2],
        scope: &Scope<'t>,
    ) -> Sides<'t> {
        let behind = scope.behind(test, self);
        shapes.map(|shape| {
            (!shape.is_empty()).then(|| {
                let mut scope = behind.clone();
                scope.set(subject, shape, self);
                scope
            })
        })
    }

    /// `and` goes on to its right where its left is true, and `or` where that is false.
    fn logic<'t>(
        &mut self,
        term: &'t Term,
        goes_on: bool,
        [left, right]: [&'t Term; 2],
        scope: &Scope<'t>,
    ) -> Split<'t> {
        let (on, decided) = (usize::from(goes_on), usize::from(!goes_on));
        // In `x and (x | length > 0)`, the left is only there to be safe.
        let is_precaution = goes_on && is_place(left) && self.mentions(right, left);
        let first =
            if is_precaution { self.test(left, scope) } else { self.condition(left, scope) };
        let mut first = first.scopes;
        let is_reached = first[on].is_some();
        let is_quiet = !is_reached || self.has_wrong_connective(term, goes_on, [left, right]);
        let inner = Context { guarded: tests_keys_or_types(left), is_quiet, ..Context::BRANCH };
        let taken = first[on].take();
        let second = self.within(inner, |walk| {
            let scope = taken.as_ref().unwrap_or(scope);
            if goes_on { walk.condition(right, scope) } else { walk.right_of_or(term, scope) }
        });
        let mut sides = if is_reached { second.scopes } else { [None, None] };
        sides[decided] = match (first[decided].take(), sides[decided].take()) {
            (Some(one), Some(other)) if goes_on && !holds_for_null(right) => Some(one.or(&other)),
            // That one of two values is there is more than a shape can tell.
            (Some(one), Some(other)) => Some(one.or(&other).behind(term, self)),
            (one, other) => one.or(other),
        };
        Split::of(sides)
    }

    fn right_of_or<'t>(&mut self, term: &'t Term, scope: &Scope<'t>) -> Split<'t> {
        let Kind::Or(left, right) = &term.kind else { return self.test(term, scope) };
        let split = self.test(right, scope);
        if is_always_true(&split.shape) && right.outputs == Outputs::One {
            let mut last = &**left;
            while let Kind::Or(before, nearest) = &last.kind {
                last = if nearest.as_literal().is_some() { before } else { nearest };
            }
            self.doubts(term, |walk| {
                let compared = match &last.kind {
                    Kind::Binary(Operator::Equal, compared, _) => walk.span(compared),
                    _ => None,
                };
                Concern::OrValue(walk.operand(Some(right), &split.shape), compared)
            });
        }
        split
    }

    /// Checks for `x != "a" or x != "b"` and `x == "a" and x == "b"`. Tells whether it is that.
    fn has_wrong_connective(&mut self, term: &Term, is_and: bool, terms: [&Term; 2]) -> bool {
        let wanted = if is_and { Operator::Equal } else { Operator::NotEqual };
        let [Some((one, first)), Some((other, second))] = terms.map(|side| match &side.kind {
            Kind::Binary(operator, place, literal) if *operator == wanted && is_place(place) => {
                Some((&**place, literal.as_literal()?))
            }
            _ => None,
        }) else {
            return false;
        };
        let text = |term| self.setting.source.get(self.extent(term)?);
        let is_wrong = first != second && text(one).is_some_and(|path| text(other) == Some(path));
        if is_wrong {
            self.doubts(term, |walk| {
                Concern::WrongConnective(is_and, terms.map(|it| walk.span(it)))
            });
        }
        is_wrong
    }

    /// Whether the source of a term holds that of a part.
    fn mentions(&self, term: &Term, part: &Term) -> bool {
        let text = |term| self.setting.source.get(self.extent(term)?);
        text(term).zip(text(part)).is_none_or(|(whole, part)| whole.contains(part))
    }

    fn piped_test<'t>(&mut self, terms: [&'t Term; 2], scope: &Scope<'t>) -> Split<'t> {
        let [left, right] = terms;
        let inner = self.piped(left, scope, |walk, scope| walk.test(right, scope));
        let outer = |inner: Scope<'t>| {
            let dot = if scope.is_own { inner.item.clone() } else { scope.dot.clone() };
            let whole = Scope { dot, origin: scope.origin, is_own: scope.is_own, ..inner };
            let mut whole = whole.behind(left, self).behind(right, self);
            whole.set(left, inner.dot, self);
            whole
        };
        Split { shape: inner.shape, scopes: inner.scopes.map(|side| side.map(outer)) }
    }

    fn comparison<'t>(
        &mut self,
        term: &'t Term,
        operator: Operator,
        terms: [&'t Term; 2],
        scope: &Scope<'t>,
    ) -> Split<'t> {
        let (shape, compared) = self.binary(term, operator, terms, scope);
        let Some((at, shapes)) = compared else {
            let sides = [shape.within(FALSY), shape.within(!FALSY)];
            return Split { scopes: self.sides(term, term, sides, scope), shape };
        };
        let named = terms[1 - at].as_literal().and_then(Value::as_str);
        let typed = match &terms[at].kind {
            Kind::Pipe(place, right) if is_place(place) && call_of(right, "type").is_some() => {
                Some(&**place)
            }
            _ => call_of(terms[at], "type").map(|_| &*DOT),
        };
        let (subject, shapes) = match (typed.zip(named), operator) {
            (Some((place, name)), Operator::Equal | Operator::NotEqual)
                if shape.types() == BOOLEAN =>
            {
                let whole = scope.get(place, self);
                let mut shapes = [whole.except(name), whole.only(name)];
                shapes.rotate_left(usize::from(operator == Operator::NotEqual));
                (place, shapes)
            }
            _ => (terms[at], shapes),
        };
        Split { scopes: self.sides(term, subject, shapes, scope), shape }
    }
}

fn holds_for_null(term: &Term) -> bool {
    contains(term, |kind| match kind {
        Kind::Binary(Operator::Equal, _, right) => right.as_literal().is_some_and(Value::is_null),
        Kind::Builtin(call) => call.builtin.name == "not",
        _ => false,
    })
}

/// Whether it counts as true whatever it is, and is no boolean.
fn is_always_true(shape: &Shape) -> bool {
    let types = shape.usual().types();
    types != 0 && types & (NULL | BOOLEAN) == 0
}

/// The options of an `IN`, if they are all literals.
fn options_of(term: &Term) -> Option<Vec<&Value>> {
    match call_of(term, "IN")? {
        [Term { kind: Kind::Comma(options), .. }] => options.iter().map(Term::as_literal).collect(),
        [only] => Some(vec![only.as_literal()?]),
        _ => None,
    }
}
