//! Where a term is in its source. Only the leaves of the tree know their bytes.

use super::findings::{Operand, Spelling};
use super::walk::Walk;
use crate::ir::{Kind, Operator, Term};
use crate::shape::Shape;
use std::ops::Range;

/// A taller term is not looked for, which bounds the cost of a finding.
const TALLEST: u16 = 40;

/// The bytes of each pair of brackets or quotes. A pair comes before those around it.
fn pairs(source: &str) -> Vec<Range<usize>> {
    let (mut open, mut pairs) = (Vec::<(u8, usize)>::new(), Vec::new());
    let mut bytes = source.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        let is_in_string = matches!(open.last(), Some((b'"', _)));
        match (is_in_string, byte) {
            (true, b'\\') => {
                if let Some((at, b'(')) = bytes.next() {
                    open.push((b'(', at));
                }
            }
            (true, b'"') | (false, b')' | b']' | b'}') => {
                pairs.extend(open.pop().map(|(_, start)| start..at + 1));
            }
            (false, b'"' | b'(' | b'[' | b'{') => open.push((byte, at)),
            (false, b'#') => _ = bytes.find(|(_, byte)| *byte == b'\n'),
            _ => {}
        }
    }
    pairs
}

pub(super) fn is_path(term: &Term) -> bool {
    match &term.kind {
        Kind::Identity | Kind::Name(_) | Kind::Variable(_) => true,
        Kind::Field { target, .. } | Kind::Iterate { target, .. } => is_path(target),
        Kind::Index { target, index, .. } => {
            index.as_literal().is_some_and(|it| it.as_number().is_some()) && is_path(target)
        }
        _ => false,
    }
}

fn is_wording(term: &Term) -> bool {
    match &term.kind {
        Kind::Literal(value) => value.as_str().is_some(),
        Kind::Concat(_) => true,
        Kind::Binary(Operator::Add, left, right) => is_wording(left) || is_wording(right),
        _ => false,
    }
}

impl Walk<'_> {
    pub(super) fn operand(&self, term: Option<&Term>, shape: &Shape) -> Operand {
        let spelling = match term {
            Some(term) if term.as_literal().is_some() => Spelling::Literal,
            Some(term) if is_path(term) => Spelling::Path,
            Some(term) if is_wording(term) => Spelling::Wording,
            _ => Spelling::Other,
        };
        Operand { span: term.and_then(|term| self.span(term)), shape: shape.usual(), spelling }
    }

    /// The bytes of a term for a finding, without the parentheses around it.
    pub(super) fn span(&self, term: &Term) -> Option<Range<usize>> {
        self.extent(term).map(|bytes| self.shifted(bytes))
    }

    /// The bytes from the start of one term to the end of another.
    pub(super) fn span_over(&self, first: &Term, last: &Term) -> Option<Range<usize>> {
        self.extent_over(first, last).map(|bytes| self.shifted(bytes))
    }

    pub(super) fn shifted(&self, bytes: Range<usize>) -> Range<usize> {
        self.setting.offset + bytes.start..self.setting.offset + bytes.end
    }

    /// Whether a term is known to have no parentheses around it.
    pub(super) fn is_bare(&self, term: &Term) -> bool {
        self.extent(term).is_some_and(|bytes| self.grouped(bytes.clone()) == bytes)
    }

    fn extent_over(&self, first: &Term, last: &Term) -> Option<Range<usize>> {
        let [first, last] = [first, last].map(|term| Some(self.grouped(self.extent(term)?)));
        Some(self.balanced(first?.start..last?.end))
    }

    pub(super) fn extent(&self, term: &Term) -> Option<Range<usize>> {
        let source = self.setting.source;
        let own = term.bytes.start as usize..term.bytes.end as usize;
        let past = |at: usize, sign: char| Some(at + source.get(at..)?.find(sign)? + 1);
        let bytes = match &term.kind {
            _ if term.height > TALLEST => return None,
            Kind::Field { target, span, .. } => match target.kind {
                Kind::Identity => {
                    let before = source.get(..span.start)?.trim_end_matches(['"', '[']);
                    before.strip_suffix('.')?.len()..span.end
                }
                _ => self.grouped(self.extent(target)?).start..span.end,
            },
            Kind::Index { target, .. }
            | Kind::Slice { target, .. }
            | Kind::Iterate { target, .. } => {
                let target = self.grouped(self.extent(target)?);
                target.start..past(target.end, '[')?
            }
            Kind::Binary(_, left, right)
            | Kind::And(left, right)
            | Kind::Or(left, right)
            | Kind::Alternative(left, right)
            | Kind::Pipe(left, right) => return self.extent_over(left, right),
            Kind::Comma(terms) => return self.extent_over(terms.first()?, terms.last()?),
            Kind::Array(elements) => {
                let inner = self.grouped(self.extent(elements)?);
                source.get(..inner.start)?.trim_end().strip_suffix('[')?.len()..inner.end
            }
            Kind::Builtin(call) if source.get(own.clone())? != call.builtin.name => return None,
            Kind::Builtin(call) if !call.arguments.is_empty() => own.start..past(own.end, '(')?,
            _ => own,
        };
        if bytes.is_empty() {
            return None;
        }
        // A key in quotes ends before its last quote, and perhaps a bracket.
        let bytes = self.balanced(bytes);
        let marks = source.get(bytes.end..)?.bytes().take_while(|byte| *byte == b'?').count();
        Some(bytes.start..bytes.end + marks)
    }

    /// With the partner of each bracket in them.
    fn balanced(&self, mut bytes: Range<usize>) -> Range<usize> {
        for pair in self.pairs.get_or_init(|| pairs(self.setting.source)) {
            if bytes.contains(&pair.start) || bytes.contains(&(pair.end - 1)) {
                bytes = bytes.start.min(pair.start)..bytes.end.max(pair.end);
            }
        }
        bytes
    }

    /// With the parentheses around them.
    fn grouped(&self, mut bytes: Range<usize>) -> Range<usize> {
        let source = self.setting.source;
        let wider = |bytes: &Range<usize>| {
            let before = source.get(..bytes.start)?.trim_end().strip_suffix('(')?;
            let after = source.get(bytes.end..)?.trim_start().strip_prefix(')')?;
            Some(before.len()..source.len() - after.len())
        };
        while let Some(group) = wider(&bytes) {
            bytes = group;
        }
        bytes
    }
}
