//! The builtins that take a regular expression.

use super::Body::{Function, Mapping, Primitive, Stream};
use super::strings::string;
use super::{Context, Table};
use crate::eval::Out;
use crate::ops::arithmetic::Sum;
use crate::ops::edit::put;
use crate::regex::{Flags, Regex, Search};
use crate::stop::{Outcome, fault};
use flowgraph_value::{NULL, Object, Text, Value};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

pub(super) const TABLE: Table = &[
    ("test", 1, Function(test)),
    ("test", 2, Primitive(test)),
    ("match", 1, Stream(|cx, input, out| each(cx, input, false, describe, out))),
    ("match", 2, Stream(|cx, input, out| each(cx, input, false, describe, out))),
    ("capture", 1, Stream(|cx, input, out| each(cx, input, false, named_groups, out))),
    ("capture", 2, Stream(|cx, input, out| each(cx, input, false, named_groups, out))),
    ("scan", 1, Stream(|cx, input, out| each(cx, input, true, scanned, out))),
    ("scan", 2, Stream(|cx, input, out| each(cx, input, true, scanned, out))),
    ("split", 2, Function(split)),
    ("sub", 2, Mapping(|cx, input, out| substitute(cx, input, false, out))),
    ("sub", 3, Mapping(|cx, input, out| substitute(cx, input, false, out))),
    ("gsub", 2, Mapping(|cx, input, out| substitute(cx, input, true, out))),
    ("gsub", 3, Mapping(|cx, input, out| substitute(cx, input, true, out))),
];

/// One pattern, ready for one text.
struct Job<'v> {
    text: &'v str,
    regex: Arc<Regex>,
    global: bool,
}

/// The matches of a [`Job`].
struct Matches<'j> {
    job: &'j Job<'j>,
    search: Search<'j>,
    finished: bool,
    /// A byte offset and the same in code points. Each conversion counts from the one before.
    counted: (usize, usize),
}

impl<'v> Job<'v> {
    /// `arguments` are the pattern and perhaps the flags.
    fn new(cx: &Context, input: &'v Value, arguments: &[Value], always: bool) -> Outcome<Self> {
        let (pattern, letters) = match arguments {
            [Value::Array(both)] if !always && !both.is_empty() => {
                (&both[0], both.get(1).unwrap_or(&NULL))
            }
            [pattern] if !always && pattern.as_str().is_none() => {
                return Err(fault("%t not a string or array", &[pattern]));
            }
            _ => (&arguments[0], arguments.get(1).unwrap_or(&NULL)),
        };
        let text = string(input, "%d cannot be matched, as it is not a string")?;
        let pattern = pattern.as_text().ok_or_else(|| fault("%d is not a string", &[pattern]))?;
        let flags = Flags::parse(cx, letters)?;
        let terms = &cx.call.arguments;
        let flags_term = terms.last().filter(|_| arguments.len() > 1);
        let fixed = terms.iter().take(1).chain(flags_term).all(|term| term.as_literal().is_some());
        let regex = cx.machine.regexes.get(cx, pattern, flags, fixed.then_some(&cx.call.regex))?;
        Ok(Self { text, regex, global: always || flags.global })
    }

    fn matches<'j>(&'j self, cx: &'j Context) -> Outcome<Box<Matches<'j>>> {
        let search = Search::new(cx, &self.regex, self.text)?;
        Ok(Box::new(Matches { job: self, search, finished: false, counted: (0, 0) }))
    }
}

impl Matches<'_> {
    fn next(&mut self) -> Outcome<Option<Range<usize>>> {
        if std::mem::replace(&mut self.finished, !self.job.global) {
            return Ok(None);
        }
        self.search.next()
    }

    fn group(&self, cx: &Context, group: usize) -> Outcome<Value> {
        self.search.group(group).map_or(Ok(Value::Null), |range| cx.text(&self.job.text[range]))
    }

    fn code_points(&mut self, cx: &Context, offset: usize) -> Outcome<usize> {
        let (from, before) = self.counted;
        let between = &self.job.text[from.min(offset)..from.max(offset)];
        let count = cx.skim(between).map(|()| between.chars().count())?;
        self.counted = (offset, if offset < from { before - count } else { before + count });
        Ok(self.counted.1)
    }

    /// Offset, length and string.
    fn place(&mut self, cx: &Context, group: usize) -> Outcome<[Value; 3]> {
        let Some(range) = self.search.group(group) else {
            return Ok([(-1).into(), 0.into(), Value::Null]);
        };
        let (start, end) = (self.code_points(cx, range.start)?, self.code_points(cx, range.end)?);
        Ok([start.into(), (end - start).into(), self.group(cx, group)?])
    }
}

fn test(cx: &Context, input: Value, arguments: &[Value]) -> Outcome<Value> {
    Ok(Job::new(cx, &input, arguments, false)?.matches(cx)?.next()?.is_some().into())
}

type Render = fn(&Context, &mut Matches) -> Outcome<Value>;

fn each(cx: &Context, input: Value, global: bool, render: Render, out: Out) -> Outcome {
    let _level = cx.enter()?;
    cx.with_all(input, &mut |input, arguments| {
        let job = Job::new(cx, &input, arguments, global)?;
        let mut matches = job.matches(cx)?;
        while matches.next()?.is_some() {
            render(cx, &mut matches).and_then(&mut *out)?;
        }
        Ok(())
    })
}

fn describe(cx: &Context, found: &mut Matches) -> Outcome<Value> {
    static KEYS: LazyLock<[Text; 5]> =
        LazyLock::new(|| ["offset", "length", "string", "name", "captures"].map(Text::from));
    let [offset, length, string, name, captures] = &*KEYS;
    let mut groups = cx.list();
    for (group, label) in (1..).zip(&found.job.regex.names) {
        let [at, count, text] = found.place(cx, group)?;
        let mut members =
            [(offset, at), (length, count), (string, text), (name, label.clone().into())];
        // jq writes an empty group's keys in another order.
        if members[1].1 == 0 {
            members.swap(1, 2);
        }
        groups.push(cx.object(members)?)?;
    }
    let [at, count, text] = found.place(cx, 0)?;
    cx.object([(offset, at), (length, count), (string, text), (captures, groups.finish()?)])
}

fn named_groups(cx: &Context, found: &mut Matches) -> Outcome<Value> {
    cx.steps(3)?;
    fill_groups(cx, found, &mut Object::new())
}

fn fill_groups(cx: &Context, found: &Matches, object: &mut Object) -> Outcome<Value> {
    let names = &found.job.regex.names;
    cx.ticks(names.len())?;
    for (group, name) in (1..).zip(names) {
        if let Some(name) = name {
            put(cx, object, name, found.group(cx, group)?)?;
        }
    }
    cx.made(object.clone())
}

fn scanned(cx: &Context, found: &mut Matches) -> Outcome<Value> {
    let (count, mut groups) = (found.job.regex.names.len(), cx.list());
    if count == 0 {
        return found.group(cx, 0);
    }
    (1..=count).try_for_each(|group| groups.push(found.group(cx, group)?))?;
    groups.finish()
}

fn split(cx: &Context, input: Value, arguments: &[Value]) -> Outcome<Value> {
    let job = Job::new(cx, &input, arguments, true)?;
    let (mut matches, mut pieces, mut from) = (job.matches(cx)?, cx.list(), 0);
    while let Some(found) = matches.next()? {
        pieces.push(cx.text(job.text.get(from..found.start).unwrap_or_default())?)?;
        from = found.end;
    }
    pieces.push(cx.text(&job.text[from..])?)?;
    pieces.finish()
}

fn substitute(cx: &Context, input: Value, global: bool, out: Out) -> Outcome {
    let (_level, terms) = (cx.enter()?, cx.call.arguments.iter().step_by(2));
    cx.machine.product(terms, cx.env, input, &mut Vec::new(), &mut |input, arguments| {
        let results = replace(cx, &Job::new(cx, &input, arguments, global)?)?;
        if results.is_empty() { out(input) } else { results.into_iter().try_for_each(&mut *out) }
    })
}

/// The nth result takes the replacement's nth output at each match. None if nothing matched.
fn replace(cx: &Context, job: &Job) -> Outcome<Vec<Value>> {
    let (_level, mut matches, mut from) = (cx.enter()?, job.matches(cx)?, 0);
    let (mut results, mut groups) = (Vec::<Sum>::new(), Object::new());
    while let Some(found) = matches.next()? {
        let groups = fill_groups(cx, &matches, &mut groups)?;
        let (gap, mut nth) = (job.text.get(from..found.start).unwrap_or_default(), 0);
        cx.run(1, groups, &mut |replacement| {
            if nth == results.len() {
                cx.steps(6)?;
                results.push(Sum::of_text(cx));
            }
            nth += 1;
            results[nth - 1].add_text(gap).and_then(|()| results[nth - 1].add(&replacement))
        })?;
        from = found.end;
    }
    let finish =
        |mut result: Sum| result.add_text(&job.text[from..]).and_then(|()| result.finish());
    results.into_iter().map(finish).collect()
}
