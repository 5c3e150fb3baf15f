//! The functions that all bindings of a flow can call: the host's, then the flow's own.

use super::function::{Form, FunctionError, JqFunction, Native};
use super::ir::{Definition, Kind, Term};
use super::syntax::{self, Shared, run_names};
use super::{Program, Semantics, SyntaxError, SyntaxFault, builtins};
use flowgraph_value::Text;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Compiled once, and shared by the programs that call it.
#[derive(Debug, Default)]
pub struct Library {
    /// With those inside others. A program numbers its own on from here.
    pub(super) definitions: Vec<Definition>,
    /// By name and arity, the latest definition.
    names: foldhash::HashMap<(Text, usize), usize>,
    pub(super) semantics: Semantics,
    /// Whether one of its functions is read in another way than jq 1.7 read it.
    pub(super) binds_widely: bool,
    entries: Vec<Entry>,
    earlier: OnceLock<Arc<Self>>,
}

#[derive(Debug)]
struct Entry {
    /// Such as `cents/0`.
    signature: Text,
    function: JqFunction,
    is_of_host: bool,
    /// Its own definition, and those inside that.
    definitions: Range<usize>,
}

impl Library {
    /// Adds one `def name(..): ..;` of a flow, which may call itself and those before it.
    pub fn define(&mut self, source: &str) -> Result<(), SyntaxError> {
        self.add(JqFunction::jq(source), false)
    }

    /// Adds a function of the host. Unlike a flow's, it cannot hide another.
    pub fn provide(&mut self, function: JqFunction) -> Result<(), FunctionError> {
        let shared = self.compile(&function)?;
        let (name, arity) = (shared.name.as_str(), shared.arity());
        let is_taken = self.find(name, arity).is_some()
            || builtins::find(name, arity).is_some()
            || run_names().any(|known| known == name);
        if is_taken {
            return Err(FunctionError::Duplicate(format!("{name}/{arity}")));
        }
        self.insert(shared, function, true);
        Ok(())
    }

    /// Adds a function of the host that a run has recorded. A later release may have a builtin of
    /// its name.
    pub fn provide_again(&mut self, function: JqFunction) -> Result<(), SyntaxError> {
        self.add(function, true)
    }

    /// A copy that more functions can be added to.
    #[must_use]
    pub fn reopened(&self) -> Self {
        self.compiled_as(self.semantics)
    }

    /// The host's functions in their order, each with its signature, such as `cents/0`.
    pub fn of_host(&self) -> impl Iterator<Item = (&Text, &JqFunction)> {
        let entries = self.entries.iter().filter(|entry| entry.is_of_host);
        entries.map(|entry| (&entry.signature, &entry.function))
    }

    /// The signatures of the host's functions without which these programs, or the flow's own
    /// functions, would not compile.
    pub fn needed_by<'a>(&self, programs: impl Iterator<Item = &'a Program>) -> Vec<Text> {
        if self.of_host().next().is_none() {
            return Vec::new();
        }
        let mut is_called = vec![false; self.definitions.len()];
        for program in programs {
            mark_calls(&program.root, &mut is_called);
            program.definitions.iter().for_each(|own| mark_calls(&own.body, &mut is_called));
        }
        let mut needed = Vec::new();
        // A function calls only those before it.
        for Entry { signature, is_of_host, definitions, .. } in self.entries.iter().rev() {
            if !is_of_host || is_called[definitions.start] {
                let bodies = self.definitions[definitions.clone()].iter().map(|it| &it.body);
                bodies.for_each(|body| mark_calls(body, &mut is_called));
                needed.extend(is_of_host.then(|| signature.clone()));
            }
        }
        needed
    }

    fn add(&mut self, function: JqFunction, is_of_host: bool) -> Result<(), SyntaxError> {
        self.compile(&function).map(|shared| self.insert(shared, function, is_of_host))
    }

    fn compile(&self, function: &JqFunction) -> Result<Shared, SyntaxError> {
        match &function.0 {
            Form::Jq(source) => syntax::compile_shared(source, self),
            Form::Rust(native) => self.compile_native(native),
        }
    }

    /// The parser judges the name, in a `def` whose body is then replaced.
    fn compile_native(&self, native: &Native) -> Result<Shared, SyntaxError> {
        let parameters: Vec<_> = (0..native.arity).map(|place| format!("$p{place}")).collect();
        let head = match parameters.is_empty() {
            true => native.name.to_string(),
            false => format!("{}({})", native.name, parameters.join("; ")),
        };
        let stub = syntax::compile_shared(&format!("def {head}: .;"), self).ok();
        let mut shared = stub.filter(|it| it.name == native.name).ok_or_else(|| SyntaxError {
            fault: SyntaxFault::Malformed,
            message: "its name must be letters, digits and `_`, not starting with a digit".into(),
            span: 0..native.name.len(),
        })?;
        shared.definitions.iter_mut().for_each(|own| own.body = builtins::native::body_of(native));
        Ok(shared)
    }

    fn insert(&mut self, shared: Shared, function: JqFunction, is_of_host: bool) {
        let (arity, first) = (shared.arity(), self.definitions.len());
        let Shared { name, definitions, binds_widely } = shared;
        let signature = format!("{name}/{arity}").into();
        self.names.insert((name, arity), first);
        self.definitions.extend(definitions);
        self.binds_widely |= binds_widely;
        let definitions = first..self.definitions.len();
        self.entries.push(Entry { signature, function, is_of_host, definitions });
        self.earlier = OnceLock::new();
    }

    /// The same functions, as far as they compile in that way.
    fn compiled_as(&self, semantics: Semantics) -> Self {
        let mut copy = Self { semantics, ..Self::default() };
        _ = self.entries.iter().try_for_each(|it| copy.add(it.function.clone(), it.is_of_host));
        copy
    }

    /// The same functions as jq 1.7 read them.
    pub(super) fn earlier(&self) -> &Arc<Self> {
        self.earlier.get_or_init(|| Arc::new(self.compiled_as(Semantics::FIRST)))
    }

    pub(super) fn find(&self, name: &str, arity: usize) -> Option<usize> {
        self.names.get(&(name.into(), arity)).copied()
    }

    pub(super) fn signatures(&self) -> impl Iterator<Item = (&str, usize)> {
        self.names.keys().map(|(name, arity)| (name.as_str(), *arity))
    }
}

/// A program's own definitions have numbers past the end of `is_called`.
fn mark_calls(term: &Term, is_called: &mut [bool]) {
    if let Kind::Call { definition, .. } = term.kind
        && let Some(mark) = is_called.get_mut(definition)
    {
        *mark = true;
    }
    term.kind.for_each_child(|child| mark_calls(child, is_called));
}
