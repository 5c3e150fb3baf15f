//! Reading a value by name, key, position or slice.

use super::findings::{Miss, Use};
use super::narrow::Scope;
use super::walk::{Context, Walk};
use crate::Name;
use crate::ir::{Kind, Term};
use crate::shape::{ARRAY, Gap, NULL, NUMBER, OBJECT, Rest, STRING, Shape, hint};
use flowgraph_value::Text;

/// Only so many misses of a program are told where their targets are.
const PLACED_MISSES: usize = 16;

fn lists(shape: &Shape, key: &str) -> bool {
    shape.record().is_some_and(|record| record.fields.contains_key(key))
}

/// What one element of a list is, which may have none at that place.
pub(super) fn some_element(list: &Shape) -> Shape {
    let element = list.element().or_null().or_null_of(list);
    if list.has_hint(hint::EMPTY) { element.or_gap(Gap::NoElement) } else { element }
}

impl Walk<'_> {
    /// What a term gives, and whether it is read from an object that has the key `next` too.
    pub(super) fn path<'t>(
        &mut self,
        term: &'t Term,
        scope: &Scope<'t>,
        next: Option<&Text>,
    ) -> (Shape, bool) {
        let Kind::Field { target, key, optional, .. } = &term.kind else {
            let shape = scope.root(term, self).unwrap_or_else(|| self.term(term, scope));
            return (shape, false);
        };
        let inner = Context { guarded: *optional, ..Context::PLAIN };
        let (shape, is_beside) = self.within(inner, |walk| walk.path(target, scope, Some(key)));
        let has_next = next.is_some_and(|next| lists(&shape, next));
        let is_doubtful = shape.record().is_some_and(|record| record.rest != Rest::Unknown)
            || shape.rules_out(["object"]);
        if lists(&shape, key) || !is_doubtful {
            return (shape.field(key), has_next);
        }
        self.miss(term, shape, scope, next, is_beside);
        // Nothing else is said about what follows from a miss.
        (Shape::unknown(), false)
    }

    fn miss(&mut self, term: &Term, of: Shape, scope: &Scope, next: Option<&Text>, beside: bool) {
        let Kind::Field { target, key, span, optional } = &term.kind else { return };
        let is_of_dot = matches!(target.kind, Kind::Identity);
        let from_dot = scope.is_own && is_of_dot;
        let follows = match &target.kind {
            Kind::Name(name) => Some(name.clone()),
            _ => from_dot.then_some(Name::Item),
        };
        let beside = match &target.kind {
            Kind::Field { key, span, .. } if beside => {
                Some((key.clone(), self.shifted(span.clone())))
            }
            _ => None,
        };
        let is_placed = self.misses.len() < PLACED_MISSES;
        self.misses.push(Miss {
            key: key.clone(),
            span: self.shifted(span.clone()),
            target: of,
            is_in_dot: !scope.is_own && follows == Some(Name::Item) && lists(&scope.dot, key),
            is_in_item: !scope.is_own && is_of_dot && lists(&scope.item, key),
            follows,
            from_dot,
            next: next.cloned(),
            beside,
            target_span: is_placed.then(|| self.span(target)).flatten(),
            guarded: self.context.guarded || *optional,
        });
    }

    /// What an index, a slice or `[]` gives.
    pub(super) fn part<'t>(&mut self, term: &'t Term, scope: &Scope<'t>) -> Shape {
        let (Kind::Index { target, optional, .. }
        | Kind::Slice { target, optional, .. }
        | Kind::Iterate { target, optional }) = &term.kind
        else {
            return Shape::unknown();
        };
        let guarded = Context { guarded: *optional, ..Context::PLAIN };
        let whole = self.within(guarded, |walk| walk.term(target, scope));
        let (shape, symbol, needed) = match &term.kind {
            Kind::Index { index, .. } => match self.term(index, scope).types() {
                NUMBER if index.as_literal().is_some() => {
                    (some_element(&whole), "[n]", ARRAY | NULL)
                }
                NUMBER => (whole.element().or_null(), "[n]", ARRAY | NULL),
                STRING => (Shape::unknown(), "[key]", OBJECT | NULL),
                _ => return Shape::unknown(),
            },
            Kind::Slice { from, to, .. } => {
                [from, to].into_iter().for_each(|bound| _ = self.term(bound, scope));
                (whole.within(ARRAY | STRING | NULL).unlisted(), "[a:b]", ARRAY | STRING | NULL)
            }
            _ => (whole.contents(), "[]", ARRAY | OBJECT),
        };
        let subject =
            if matches!(target.kind, Kind::Identity) { scope.origin } else { Some(&**target) };
        let is_fine = *optional || self.needs(term, subject, &whole, Use::Input(symbol), needed);
        if is_fine { shape } else { Shape::unknown() }
    }
}
