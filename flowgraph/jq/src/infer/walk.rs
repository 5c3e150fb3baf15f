//! The walk over a program's tree.

use super::findings::{Certainty, Concern, Miss, Remark, Use};
use super::narrow::Scope;
use super::reads::{call_of, contains, tests_keys_or_types};
use super::{MOST_REMARKS, Purpose, Setting};
use crate::ir::{Assignment, Entry, Fold, Kind, Outputs, Term};
use crate::shape::{FALSE, NULL, NUMBER, OBJECT, Rest, STRING, Shape, TRUE, hint};
use flowgraph_value::Text;
use std::cell::OnceCell;
use std::ops::Range;

pub(super) struct Walk<'a> {
    pub(super) setting: Setting<'a>,
    pub(super) misses: Vec<Miss>,
    pub(super) remarks: Vec<Remark>,
    pub(super) context: Context,
    /// The missing keys that the program tests for null. Its other reads of them count as guarded.
    pub(super) probed: Vec<Text>,
    /// Whether it has read a value that is written elsewhere in the flow.
    pub(super) reads_constant: bool,
    /// The brackets of the source.
    pub(super) pairs: OnceCell<Vec<Range<usize>>>,
}

/// What holds of the place that the walk is in.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// As in [`Miss::guarded`].
    pub(super) guarded: bool,
    /// On which items a failure here would happen.
    pub(super) certainty: Certainty,
    /// Whether a failure here is caught, or no item gets here.
    pub(super) is_quiet: bool,
}

impl Context {
    pub(super) const PLAIN: Self =
        Self { guarded: false, certainty: Certainty::Always, is_quiet: false };
    pub(super) const BRANCH: Self = Self { certainty: Certainty::Maybe, ..Self::PLAIN };
    pub(super) const EACH: Self = Self { certainty: Certainty::UnlessEmpty, ..Self::PLAIN };
    const CAUGHT: Self = Self { guarded: true, certainty: Certainty::Maybe, is_quiet: true };

    /// That of what runs on each output of a term.
    pub(super) fn after(term: &Term) -> Self {
        match term.outputs {
            Outputs::One => Self::PLAIN,
            _ if only_iterates(term) => Self::EACH,
            _ => Self::BRANCH,
        }
    }
}

/// Whether a term gives an output for each element of the lists that it reads.
fn only_iterates(term: &Term) -> bool {
    match &term.kind {
        _ if term.outputs == Outputs::One => true,
        Kind::Iterate { target, optional: false } | Kind::Field { target, optional: false, .. } => {
            only_iterates(target)
        }
        Kind::Pipe(left, right) | Kind::Binary(_, left, right) => {
            only_iterates(left) && only_iterates(right)
        }
        Kind::Concat(parts) => parts.iter().all(only_iterates),
        _ => false,
    }
}

/// Whether a term may give an output for each element of a list, and was hardly meant to pick one.
fn repeats(term: &Term) -> bool {
    match &term.kind {
        Kind::And(left, right) | Kind::Or(left, right) => repeats(left) && repeats(right),
        _ => only_iterates(term),
    }
}

impl<'a> Walk<'a> {
    pub(super) fn new(setting: Setting<'a>) -> Self {
        Self {
            setting,
            misses: Vec::new(),
            remarks: Vec::new(),
            context: Context::PLAIN,
            probed: Vec::new(),
            reads_constant: false,
            pairs: OnceCell::new(),
        }
    }

    pub(super) fn finish(mut self) -> (Vec<Miss>, Vec<Remark>) {
        if !self.probed.is_empty() {
            let probed: foldhash::HashSet<_> = self.probed.into_iter().collect();
            self.misses.iter_mut().for_each(|miss| miss.guarded |= probed.contains(&miss.key));
        }
        (self.misses, self.remarks)
    }

    /// Walks in a place of which `inner` holds too.
    pub(super) fn within<T>(&mut self, inner: Context, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context;
        self.context = Context {
            guarded: outer.guarded || inner.guarded,
            certainty: outer.certainty.max(inner.certainty),
            is_quiet: outer.is_quiet || inner.is_quiet,
        };
        let result = walk(self);
        self.context = outer;
        result
    }

    pub(super) fn takes_remarks(&self) -> bool {
        !self.context.is_quiet && self.remarks.len() < MOST_REMARKS
    }

    /// Notes a failure that happens on these items, if they get here.
    pub(super) fn fails(
        &mut self,
        term: &Term,
        certainty: Certainty,
        concern: impl FnOnce(&Self) -> Concern,
    ) {
        if self.takes_remarks() {
            let (concern, certainty) = (concern(self), certainty.max(self.context.certainty));
            self.remarks.push(Remark { concern, span: self.span(term), certainty });
        }
    }

    /// Notes something that is not sure to fail.
    pub(super) fn doubts(&mut self, term: &Term, concern: impl FnOnce(&Self) -> Concern) {
        self.fails(term, Certainty::Maybe, concern);
    }

    /// A definition may be called anywhere, under a guard too.
    pub(super) fn definition(&mut self, body: &Term) {
        let scope = Scope::of_item((self.setting.names)(&crate::Name::Item));
        self.within(Context::CAUGHT, |walk| walk.term(body, &scope.on(Shape::unknown(), None)));
    }

    /// Checks what the whole program gives.
    pub(super) fn result(&mut self, root: &Term, shape: &Shape) {
        let lists = matches!(&root.kind, Kind::Comma(all) if all.iter().all(|it| it.outputs == Outputs::One));
        if lists || root.is_generator() && repeats(root) {
            let certainty = if lists { Certainty::Always } else { Certainty::Maybe };
            self.fails(root, certainty, |_| Concern::SeveralOutputs(shape.clone()));
        } else if self.setting.purpose == Purpose::Part {
            self.needs(root, Some(root), shape, Use::Part, !NULL);
            if shape.usual().is("array") && super::extent::is_path(root) {
                self.doubts(root, |walk| Concern::PrintsList(walk.operand(Some(root), shape)));
            }
        }
    }

    pub(super) fn term<'t>(&mut self, term: &'t Term, scope: &Scope<'t>) -> Shape {
        let mut inner = Context::PLAIN;
        let is_product = !matches!(
            term.kind,
            Kind::Pipe(..) | Kind::Comma(_) | Kind::Field { .. } | Kind::Array(_)
        );
        // An operation is applied to each output of its operands, and these may have none.
        if term.outputs != Outputs::One && is_product {
            term.kind.for_each_child(|child| {
                inner.certainty = inner.certainty.max(Context::after(child).certainty);
            });
        }
        self.within(inner, |walk| walk.step(term, scope))
    }

    fn step<'t>(&mut self, term: &'t Term, scope: &Scope<'t>) -> Shape {
        match &term.kind {
            Kind::Identity | Kind::Name(_) | Kind::Variable(_) | Kind::Field { .. } => {
                let shape = self.path(term, scope, None).0;
                self.reads_constant |= shape.is_constant();
                shape
            }
            Kind::Literal(value) => Shape::constant(value),
            Kind::Index { .. } | Kind::Slice { .. } | Kind::Iterate { .. } => {
                self.part(term, scope)
            }
            Kind::Object(entries) => self.object(entries, scope),
            Kind::Binary(operator, left, right) => {
                self.binary(term, *operator, [left, right], scope).0
            }
            Kind::And(..) | Kind::Or(..) => self.test(term, scope).shape,
            Kind::Alternative(left, right) => self.alternative(term, [left, right], scope),
            Kind::Pipe(left, right) => {
                let inner = Context { is_quiet: self.pipes_test(left, right), ..Context::PLAIN };
                self.within(inner, |walk| {
                    walk.piped(left, scope, |walk, scope| walk.term(right, scope))
                })
            }
            Kind::If { condition, then, otherwise } => {
                self.branches([condition, then, otherwise], scope)
            }
            Kind::Builtin(call) => self.builtin(term, call, scope),
            _ => self.rare_step(term, scope),
        }
    }

    fn rare_step<'t>(&mut self, term: &'t Term, scope: &Scope<'t>) -> Shape {
        match &term.kind {
            Kind::Array(element) => {
                let array = Shape::array(self.term(element, scope));
                if selects(element) { array.or_empty() } else { array }
            }
            Kind::Concat(parts) => {
                for part in parts {
                    let shape = self.term(part, scope);
                    self.minds_null(part, Some(part), &shape, Use::Printed);
                }
                Shape::of_types(STRING)
            }
            Kind::Negate(operand) => {
                let shape = self.term(operand, scope);
                self.needs(operand, Some(operand), &shape, Use::Input("-"), NUMBER);
                Shape::of_types(NUMBER)
            }
            Kind::Comma(terms) => terms.iter().map(|term| self.term(term, scope)).collect(),
            Kind::Try { body, handler } => {
                let shape = self.within(Context::CAUGHT, |walk| walk.term(body, scope));
                let Some(handler) = handler else { return shape };
                let scope = scope.on(Shape::unknown(), None);
                shape.or(&self.within(Context::BRANCH, |walk| walk.term(handler, &scope)))
            }
            Kind::Bind { bindings, body } => {
                let scope = self.bound(bindings, scope);
                self.term(body, &scope)
            }
            Kind::Fold(fold) => self.fold(fold, scope),
            Kind::Label(body) => {
                let mut scope = scope.clone();
                scope.variables.push(Shape::unknown());
                self.within(Context::BRANCH, |walk| walk.term(body, &scope))
            }
            Kind::Assign(assignment, _, value) => {
                let unknown = scope.on(Shape::unknown(), None);
                let scope = if *assignment == Assignment::Update { &unknown } else { scope };
                self.within(Context::BRANCH, |walk| walk.term(value, scope));
                Shape::unknown()
            }
            Kind::Break(_) => Shape::default(),
            _ => Shape::unknown(),
        }
    }

    /// Walks the left of a pipe, and then its right with `walk`.
    pub(super) fn piped<'t, T>(
        &mut self,
        left: &'t Term,
        scope: &Scope<'t>,
        walk: impl FnOnce(&mut Self, &Scope<'t>) -> T,
    ) -> T {
        let guarded = call_of(left, "select").is_some() && tests_keys_or_types(left);
        let between = self.term(left, scope);
        let inner = Context { guarded, is_quiet: between.is_empty(), ..Context::after(left) };
        // What a `select` on the left has tested may be read through a name too.
        let scope = if selects(left) { scope.behind(left, self) } else { scope.clone() };
        let scope = Scope { dot: between, origin: Some(left), is_own: false, ..scope };
        self.within(inner, |this| walk(this, &scope))
    }

    fn branches<'t>(&mut self, terms: [&'t Term; 3], scope: &Scope<'t>) -> Shape {
        let [condition, then, otherwise] = terms;
        let known = self.misses.len();
        let split = self.condition(condition, scope);
        self.probe(condition, known);
        let guarded = tests_keys_or_types(condition);
        let [when_false, when_true] = split.scopes;
        let given = self.branch(when_true, scope, guarded, |walk, scope| walk.term(then, scope));
        let lacks_else = matches!(otherwise.kind, Kind::Identity) && scope.is_own;
        if lacks_else && scope.dot.is("object") && !given.is_empty() && !given.may_be("object") {
            self.doubts(then, |_| Concern::NoElse);
        }
        given
            .or(&self.branch(when_false, scope, guarded, |walk, scope| walk.term(otherwise, scope)))
    }

    /// Walks what runs only in the scope `taken`. If no item takes it, it still may miss keys.
    pub(super) fn branch<'t, T>(
        &mut self,
        taken: Option<Scope<'t>>,
        outer: &Scope<'t>,
        guarded: bool,
        walk: impl FnOnce(&mut Self, &Scope<'t>) -> T,
    ) -> T {
        let inner = Context { guarded, is_quiet: taken.is_none(), ..Context::BRANCH };
        self.within(inner, |this| walk(this, taken.as_ref().unwrap_or(outer)))
    }

    fn alternative<'t>(&mut self, term: &Term, terms: [&'t Term; 2], scope: &Scope<'t>) -> Shape {
        let [left, right] = terms;
        let guarded = Context { guarded: true, ..Context::PLAIN };
        let given = self.within(guarded, |walk| walk.term(left, scope));
        let default = self.within(Context::BRANCH, |walk| walk.term(right, scope));
        let usual = given.usual();
        let is_flag = usual.is("boolean") && right.as_literal().is_some();
        let loses_false =
            is_flag && default.types() & (FALSE | NULL) == 0 || default.types() == TRUE;
        if loses_false && usual.types() & FALSE != 0 && super::extent::is_path(left) {
            self.doubts(term, |walk| {
                let value = walk.operand(Some(left), &given);
                Concern::ReplacesFalse(value, walk.operand(Some(right), &default))
            });
        }
        self.defaults_too_much(left, right);
        // Of items of several forms, one may have the left and the others the right.
        given.within(!(NULL | FALSE)).or(&default.unhinted(hint::UNEVEN))
    }

    /// Marks the keys that a term has missed since `known`, if it is a read that is tested for null.
    pub(super) fn probe(&mut self, term: &Term, known: usize) {
        if matches!(term.kind, Kind::Field { .. }) {
            self.probed.extend(self.misses[known..].iter().map(|miss| miss.key.clone()));
        }
    }

    fn object<'t>(&mut self, entries: &'t [Entry], scope: &Scope<'t>) -> Shape {
        let (mut fields, mut rest) = (Vec::new(), Rest::Closed);
        for Entry { key, value } in entries {
            let shape = value.as_ref().map_or_else(Shape::unknown, |value| self.term(value, scope));
            if let Some(key) = key.as_literal().and_then(|key| key.as_text()) {
                fields.push((key.clone(), shape));
                continue;
            }
            let name = self.term(key, scope);
            self.needs(key, Some(key), &name, Use::Key, STRING);
            // A computed key may replace any before it.
            (fields, rest) = (Vec::new(), Rest::Unknown);
        }
        Shape::object(fields, rest)
    }

    /// The scope with these variables.
    fn bound<'t>(&mut self, bindings: &'t [Term], scope: &Scope<'t>) -> Scope<'t> {
        let mut scope = scope.clone();
        for (at, binding) in bindings.iter().enumerate() {
            let known = self.misses.len();
            let shape = self.term(binding, &scope);
            // All but the first are parts of a pattern, which binds null for an absent key.
            for miss in &mut self.misses[known..] {
                miss.guarded |= at > 0 && miss.target.types() & OBJECT != 0;
            }
            scope.variables.push(shape);
        }
        scope
    }

    fn fold<'t>(&mut self, fold: &'t Fold, scope: &Scope<'t>) -> Shape {
        let Fold { bindings, init, update, extract } = fold;
        self.term(init, scope);
        self.within(Context::BRANCH, |walk| {
            let scope = walk.bound(bindings, scope).on(Shape::unknown(), None);
            [update].into_iter().chain(extract).for_each(|term| _ = walk.term(term, &scope));
        });
        Shape::unknown()
    }
}

/// Whether a term may leave out some of what it is given.
pub(super) fn selects(term: &Term) -> bool {
    term.outputs != Outputs::One
        && contains(
            term,
            |kind| matches!(kind, Kind::Builtin(call) if call.builtin.name == "select"),
        )
}
