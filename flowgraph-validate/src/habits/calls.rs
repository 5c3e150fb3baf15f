//! Methods, functions and filters. `x.f(y)`, `f(x, y)` and `x | f(y)` are all read as the first.

use super::dates::milliseconds;
use super::methods::{METHODS, OF_DATES, OVER_ELEMENTS, general_form};
use super::operators::negated;
use super::patterns::matcher;
use super::tree::{Kind, Level, Node};
use super::writer::{ANYTHING, Term, Writer};
use super::{Need, is_word_part, lists};
use flowgraph::node::plain_name;

const NAMESPACES: &str = "Math math JSON json Object Array Number";
/// The builtins whose one argument is a test of the input, or of each of its elements.
const TAKE_A_TEST: &str = "select any all";
const OF_EACH_ELEMENT: &str = "map any all sort_by group_by unique_by min_by max_by";
const GIVE_A_BOOLEAN: &str = "IN any all has in contains inside test startswith endswith";

fn typed(term: Term, type_name: &'static str) -> Term {
    Term { gives: Some(type_name).filter(|name| !name.is_empty()), ..term }
}

/// Whether a path in it may start at `.`.
pub(super) fn reads_dot(jq: &str) -> bool {
    let goes_on = |before: &str| before.ends_with(|it| is_word_part(it) || "])?".contains(it));
    let is_text = jq.starts_with('"') && jq.matches('"').count() == 2 && !jq.contains("\\(");
    !(is_text && jq.ends_with('"')) && jq.match_indices('.').any(|(at, _)| !goes_on(&jq[..at]))
}

impl<'a> Writer<'a> {
    pub(super) fn call(
        &mut self,
        node: &Node<'a>,
        callee: &Node<'a>,
        arguments: &[Node<'a>],
        need: Need,
    ) -> Option<Term> {
        let (target, key) = match &callee.kind {
            Kind::Name(name) => return self.function(node, name, arguments),
            Kind::Member { target, key } => (&**target, *key),
            _ => return None,
        };
        let (span, name) = (callee.span.end - key.len()..callee.span.end, plain_name(key));
        let owner = self.written(target);
        let (term, foreign) = if lists(NAMESPACES, owner) {
            (self.of_first_argument(&name, arguments)?, format!("{owner}.{key}(x)"))
        } else if let Some(term) = self.of_clock_or_node(target, &name, arguments) {
            (term, format!("{key}()"))
        } else if matches!(target.kind, Kind::Regex { .. }) && name == "test" {
            let [text] = arguments else { return None };
            (
                self.value(text)?.piped(&matcher(target, "test", "")?).giving("boolean"),
                "test()".into(),
            )
        } else if let (Some(_), "join", [list]) = (target.as_text(), name.as_str(), arguments) {
            let (glue, list) = (self.value(target)?, self.value(list)?);
            (self.simple_method(&list, "join", &[glue])?, "join()".into())
        } else {
            let receiver = self.value(target)?;
            let is_guarded =
                self.written(callee).contains("?.") && self.shape(&receiver).may_be("null");
            let term = self.method(&receiver, &name, arguments, need)?;
            let term = if is_guarded { unless_null(&receiver, &term) } else { term };
            (term, format!("x.{key}()"))
        };
        self.note(span, &foreign, &general_form(&name, &term));
        Some(term)
    }

    fn function(&mut self, node: &Node<'a>, name: &str, arguments: &[Node<'a>]) -> Option<Term> {
        if self.is_jq && lists("min max", name) {
            return None;
        }
        let (span, plain) = (node.span.start..node.span.start + name.len(), plain_name(name));
        let (count, is_piped) = (arguments.len(), self.follows_pipe(node));
        let takes_subject = count == 2
            && self.input.is_empty()
            && arguments[0].as_text().is_none()
            && lists("contains startswith endswith split join has", name);
        let has_semicolons = count > 1 && lists("sub gsub test splits limit pow range", name);
        let is_over_list = matches!(arguments, [Node { kind: Kind::Comprehension(_), .. }]);
        let has_lambda = matches!(arguments, [Node { kind: Kind::Lambda { .. }, .. }]);
        let is_foreign = takes_subject || has_semicolons || is_over_list || has_lambda;
        if count > 0 && !is_foreign && (self.is_jq || self.scope.defines(name, 1)) {
            return self.builtin(node, name, arguments);
        }
        let term = match arguments {
            _ if has_semicolons && (is_piped || name != "test" && !name.ends_with("sub")) => {
                self.note(span, &format!("{name}(a, b)"), &format!("{name}(a; b)"));
                let all: Vec<_> = self.values(arguments)?.into_iter().map(|it| it.jq).collect();
                return Some(Term::atom(format!("{name}({})", all.join("; "))));
            }
            [] if self.scope.defines(name, 0) => Term::atom(name),
            [default] if is_piped && name == "default" => {
                let default = self.value(default)?;
                self.unless_null(&Term::atom("."), &default)
            }
            [_, _, ..] if lists("min max", name) => self.of_first_argument(name, arguments)?,
            _ if is_piped => self.method(&Term::atom("."), &plain, arguments, Need::Value)?,
            [subject] if lists("boolean bool", &plain) => negated(&negated(&self.test(subject)?)),
            [subject] if self.scope.defines(name, 0) && !lists("values keys", name) => {
                let gives = lists("any all", name).then_some("boolean");
                Term { gives, ..self.value(subject)?.piped(name) }
            }
            _ => self.of_first_argument(&plain, arguments)?,
        };
        self.note(span, &format!("{name}()"), &general_form(&plain, &term));
        Some(term)
    }

    /// A call that is jq, but whose arguments may not be.
    fn builtin(&mut self, node: &Node<'a>, name: &str, arguments: &[Node<'a>]) -> Option<Term> {
        if let [pattern] = arguments
            && let Some(term) = self.with_pattern(name, pattern)
        {
            return Some(term);
        }
        let jq = match arguments {
            [only] if name == "select" || lists(OF_EACH_ELEMENT, name) => {
                let need = if lists(TAKE_A_TEST, name) { Need::Test } else { Need::Value };
                let input = if name == "select" { "." } else { ".[]" };
                format!("{name}({})", self.behind(input, |this| this.write_as(only, need))?.jq)
            }
            _ if lists(GIVE_A_BOOLEAN, name) => self.listed(node, arguments)?,
            _ => self.behind(ANYTHING, |this| this.listed(node, arguments))?,
        };
        Some(Term { gives: lists(GIVE_A_BOOLEAN, name).then_some("boolean"), ..Term::atom(jq) })
    }

    fn values(&mut self, nodes: &[Node<'a>]) -> Option<Vec<Term>> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    fn of_first_argument(&mut self, name: &str, arguments: &[Node<'a>]) -> Option<Term> {
        let (first, mut others) = arguments.split_first()?;
        let is_spread = matches!(first.kind, Kind::Prefix { operator: "...", .. });
        if lists("min max", name) && (is_spread || !others.is_empty()) {
            let all: Vec<_> =
                self.values(arguments)?.iter().map(|it| it.at(Level::Choice)).collect();
            return Some(Term::atom(format!("[{}]", all.join(", "))).piped(name));
        }
        // The base of a number and the indentation of JSON.
        let extras: Vec<_> = others.iter().map(|it| self.written(it)).collect();
        if matches!((name, &extras[..]), ("parseint", ["10"]) | ("stringify", ["null", _])) {
            others = &[];
        }
        let receiver = self.value(first)?;
        self.method(&receiver, name, others, Need::Value)
    }

    /// `None` unless `target` is a date, a clock, or n8n's name for some items.
    fn of_clock_or_node(
        &mut self,
        target: &Node<'a>,
        name: &str,
        arguments: &[Node<'a>],
    ) -> Option<Term> {
        let owner = self.written(target);
        let items = match target.kind {
            Kind::NodeNamed(_) => Some(self.value(target)?.jq + ".items"),
            _ => (owner == "$input").then(|| "items".into()),
        };
        match (owner, name, arguments, items) {
            (_, "all", [], Some(items)) => Some(Term::atom(items)),
            (_, "first", [], Some(items)) => Some(Term::atom(items + "[0]")),
            (_, "last", [], Some(items)) => Some(Term::atom(items + "[-1]")),
            ("Date", "now", [], _) => Some(milliseconds(&Term::atom("now"))),
            ("Date", "parse", [text], _) => {
                Some(milliseconds(&self.value(text)?.piped("fromdate")))
            }
            ("time", "time", [], _) => Some(Term::atom("now").giving("number")),
            (_, _, [], _) => {
                let (_, filter, gives) = OF_DATES.iter().find(|(names, ..)| lists(names, name))?;
                Some(self.seconds_of(target)?.piped(filter).giving(gives))
            }
            _ => None,
        }
    }

    fn method(
        &mut self,
        receiver: &Term,
        name: &str,
        arguments: &[Node<'a>],
        need: Need,
    ) -> Option<Term> {
        let over_elements = OVER_ELEMENTS.iter().find(|(names, ..)| lists(names, name));
        match (name, arguments, over_elements) {
            (_, [callback], Some((_, need, filter, gives))) => {
                let body = self.callback(receiver, callback, *need)?;
                Some(typed(receiver.piped(&filter.replace("{0}", &body.jq)), gives))
            }
            ("reduce", [step, start], _) => self.reduction(receiver, step, start),
            ("sort" | "tosorted", [order], _) => self.sorting(receiver, order),
            ("includes" | "contains", [part], _) => {
                let part = self.value(part)?;
                Some(self.includes(receiver, part))
            }
            ("get", [key, default], _) => {
                let (key, default) = (self.value(key)?, self.value(default)?);
                let member = Term::atom(format!("{}[{}]", receiver.at(Level::Atom), key.jq));
                Some(self.unless_null(&member, &default))
            }
            ("match", [pattern], _) if need == Need::Test => {
                Some(receiver.piped(&matcher(pattern, "test", "")?).giving("boolean"))
            }
            ("replace" | "replaceall", [pattern, new], _)
                if name == "replace" || matches!(pattern.kind, Kind::Regex { .. }) =>
            {
                self.replacement(receiver, pattern, new)
            }
            _ => {
                let arguments = self.values(arguments)?;
                self.simple_method(receiver, name, &arguments)
            }
        }
    }

    /// A method whose arguments are plain values.
    pub(super) fn simple_method(
        &mut self,
        receiver: &Term,
        name: &str,
        arguments: &[Term],
    ) -> Option<Term> {
        let name = plain_name(name);
        // Unlike a slice, it takes a negative place as 0, and swaps the two if it must.
        let places: Vec<_> = arguments.iter().filter_map(|it| it.jq.parse::<i64>().ok()).collect();
        if name == "substring" && (!places.is_sorted() || places.iter().any(|it| *it < 0)) {
            return None;
        }
        let (.., filter, gives) = METHODS
            .iter()
            .find(|(names, count, ..)| *count == arguments.len() && lists(names, &name))?;
        Some(typed(self.applied(receiver, filter, arguments), gives))
    }

    /// `receiver | filter`, with the arguments for `{0}` and `{1}`. One that reads `.` is bound
    /// first, since the pipe changes that.
    pub(super) fn applied(&mut self, receiver: &Term, filter: &str, arguments: &[Term]) -> Term {
        let (mut bindings, mut bound) = (String::new(), Vec::new());
        for argument in arguments {
            if receiver.jq != "." && reads_dot(&argument.jq) {
                self.changes += 1;
                let variable = format!("$v{}", self.changes);
                bindings += &format!("{} as {variable} | ", argument.at(Level::Atom));
                bound.push(Term::atom(variable));
            } else {
                bound.push(argument.clone());
            }
        }
        let mut pieces = filter.split('{');
        let mut jq = pieces.next().unwrap_or_default().to_owned();
        for (number, after) in pieces.filter_map(|piece| piece.split_once('}')) {
            let level = if jq.ends_with('(') { Level::Pipe } else { Level::Prefix };
            jq.extend(bound.get(usize::from(number == "1")).map(|it| it.at(level)));
            jq.push_str(after);
        }
        let term = receiver.piped(&jq);
        if bindings.is_empty() { term } else { Term::new(Level::Pipe, bindings + &term.jq) }
    }
}

/// What `?.` makes of a call.
fn unless_null(receiver: &Term, call: &Term) -> Term {
    let is_null = receiver.joined("==", Level::Comparison, &Term::atom("null"));
    Term::choice(&is_null, &Term::atom("null"), call)
}
