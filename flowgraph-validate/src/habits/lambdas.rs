//! What is done with each element of a list.

use super::Need;
use super::calls::reads_dot;
use super::tree::{Comprehension, Kind, Level, Node};
use super::writer::{Term, Writer};

impl<'a> Writer<'a> {
    /// What is done with each element of `list`, as a filter.
    pub(super) fn callback(
        &mut self,
        list: &Term,
        callback: &Node<'a>,
        need: Need,
    ) -> Option<Term> {
        let elements = list.piped(".[]").jq;
        match &callback.kind {
            Kind::Lambda { parameters, body } => match parameters[..] {
                [name] => self.for_element(list, name, body, need),
                _ => None,
            },
            Kind::Name("Boolean") => Some(self.behind(&elements, |it| it.truth(&Term::atom(".")))),
            Kind::Name(name) => self.simple_method(&Term::atom("."), name, &[]),
            _ if reads_dot(self.written(callback)) => {
                self.behind(&elements, |this| this.write_as(callback, need))
            }
            _ => None,
        }
    }

    /// The element is `.`, unless something in `body` changes that.
    fn for_element(
        &mut self,
        list: &Term,
        name: &'a str,
        body: &Node<'a>,
        need: Need,
    ) -> Option<Term> {
        let written = self.written(body).replace("||", "");
        let is_named = ["=>", "lambda", " for ", "|"].iter().any(|sign| written.contains(sign));
        let (jq, binding) = match is_named {
            true => (format!("${name}"), format!(". as ${name} | ")),
            false => (".".into(), String::new()),
        };
        let term = self.behind(&format!("{} | .[] | {binding}.", list.jq), |this| {
            this.parameters.push((name, jq));
            if need == Need::Test { this.test(body) } else { this.value(body) }
        })?;
        Some(Term::new(Level::Pipe, binding + &term.jq))
    }

    pub(super) fn comprehension(
        &mut self,
        node: &Node<'a>,
        parts: &Comprehension<'a>,
    ) -> Option<Term> {
        self.note(node.span.clone(), "[f(x) for x in list]", "list | map(f)");
        let list = self.value(&parts.source)?;
        let body = self.for_element(&list, parts.name, &parts.body, Need::Value)?;
        let kept = match &parts.test {
            Some(test) => {
                format!("select({}) | ", self.for_element(&list, parts.name, test, Need::Test)?.jq)
            }
            None => String::new(),
        };
        Some(list.piped(&format!("map({kept}{})", body.jq)))
    }

    pub(super) fn reduction(
        &mut self,
        list: &Term,
        step: &Node<'a>,
        start: &Node<'a>,
    ) -> Option<Term> {
        let Kind::Lambda { parameters, body } = &step.kind else { return None };
        let [total, element] = parameters[..] else { return None };
        let start = self.value(start)?;
        let bindings =
            format!("{} as ${total} | {} | .[] as ${element} | .", start.at(Level::Atom), list.jq);
        let body = self.behind(&bindings, |this| {
            this.parameters.extend([total, element].map(|name| (name, format!("${name}"))));
            this.value(body)
        })?;
        let (elements, start, body) = (list.at(Level::Atom) + "[]", start.jq, body.jq);
        let jq = format!("reduce {elements} as ${element} ({start}; . as ${total} | {body})");
        Some(Term::new(Level::Prefix, jq))
    }

    /// `(a, b) => a.key - b.key`, or the other way round.
    pub(super) fn sorting(&mut self, list: &Term, order: &Node<'a>) -> Option<Term> {
        let Kind::Lambda { parameters, body } = &order.kind else { return None };
        let difference = body.as_binary().filter(|binary| binary.operator == "-")?;
        let sides = [&difference.left, &difference.right].map(|side| self.written(side));
        let [left, right] = sides.map(|side| side.split_at(super::leading_word(side).len()));
        let key = self.for_element(list, left.0, &difference.left, Need::Value)?;
        let sign = match parameters[..] {
            _ if left.1 != right.1 => return None,
            [a, b] if (a, b) == (left.0, right.0) => "",
            [a, b] if (b, a) == (left.0, right.0) => " | -.",
            _ => return None,
        };
        Some(list.piped(&format!("sort_by({}{sign})", key.jq)))
    }
}
