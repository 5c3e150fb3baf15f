//! Which replies of one tool or node a run has taken.

use super::reply::Reply;
use flowgraph_machine::report::UnusedReply;
use std::collections::{BTreeMap, HashSet};

pub(super) struct Uses {
    /// By place, the replies that are left. One that was passed over has the reason for that.
    left: BTreeMap<usize, Option<String>>,
    /// How many calls or requests there were.
    count: usize,
}

impl Uses {
    pub(super) fn new(replies: &[Reply]) -> Self {
        Self { left: (0..replies.len()).map(|index| (index, None)).collect(), count: 0 }
    }

    /// The first unused reply that is meant for just this call.
    pub(super) fn take_own<'a>(
        &mut self,
        replies: &'a [Reply],
        is_own: impl Fn(&Reply) -> bool,
    ) -> Option<&'a Reply> {
        let index = self.left.keys().copied().find(|index| is_own(&replies[*index]))?;
        self.left.remove(&index);
        self.count += 1;
        Some(&replies[index])
    }

    /// Of the replies that fit: the first unused one; else, if one `may_repeat`, the last, which is a
    /// fallback only if no other is. `why_not` words what is wrong with one that does not fit.
    pub(super) fn take<'a>(
        &mut self,
        replies: &'a [Reply],
        may_repeat: bool,
        fits: impl Fn(&Reply) -> bool,
        why_not: impl Fn(&Reply) -> String,
    ) -> Option<&'a Reply> {
        self.count += 1;
        let mut fallback = None;
        for (&index, reason) in &mut self.left {
            let reply = &replies[index];
            if !fits(reply) {
                reason.get_or_insert_with(|| why_not(reply));
            } else if reply.is_fallback() {
                fallback.get_or_insert(index);
            } else {
                self.left.remove(&index);
                return Some(reply);
            }
        }
        let repeated = |is_fallback: bool| {
            replies.iter().rfind(|it| may_repeat && it.is_fallback() == is_fallback && fits(it))
        };
        let unused_fallback = || self.left.remove_entry(&fallback?).map(|(at, _)| &replies[at]);
        repeated(false).or_else(unused_fallback).or_else(|| repeated(true))
    }

    /// The places of the replies that are left.
    pub(super) fn left(&self) -> impl Iterator<Item = usize> {
        self.left.keys().copied()
    }

    pub(super) fn unused(&self, section: &str, name: &str, replies: &[Reply]) -> Vec<UnusedReply> {
        let is_answer = section == "answers";
        let noun = if is_answer { "request" } else { "call" };
        let used = replies.iter().enumerate().filter(|(index, _)| !self.left.contains_key(index));
        let matched: HashSet<_> = used.filter_map(|(_, reply)| reply.0.get("when")).collect();
        let unused = |(index, reason): (&usize, &Option<String>)| UnusedReply {
            place: format!("{section}.{name}[{index}]"),
            is_answer,
            reason: match (reason, self.count) {
                _ if matched.contains(&replies[*index].0["when"]) => {
                    format!("earlier replies took each {noun} that it matches")
                }
                (Some(reason), _) => format!("in a {noun} of `{name}`, {reason}"),
                (None, 0) => format!("there was no {noun} of `{name}`"),
                (None, 1) => format!("there was only one {noun} of `{name}`"),
                (None, count) => format!("there were only {count} {noun}s of `{name}`"),
            },
        };
        self.left.iter().filter(|(index, _)| !replies[**index].is_optional()).map(unused).collect()
    }
}
