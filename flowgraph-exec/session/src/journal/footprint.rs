//! What a call does outside the engine, as far as a fork must know it.

use super::codec::fingerprint;
use super::fields::Fields;
use flowgraph::capability::CallKind;
use flowgraph::node::Call;
use flowgraph::{Text, Value, object};
use flowgraph_machine::machine::{Command, Machine};

#[derive(Clone)]
pub(super) enum Footprint {
    Read,
    Write(Write),
}

flowgraph_machine::saved!(
    enum Footprint {
        Read,
        Write(write),
    }
);

#[derive(Clone)]
pub(super) struct Write {
    /// Stands for its tool, for its method and URL, or for a plugin's kind and its target.
    pub(super) target: Text,
    /// Stands for the item that it is made for.
    pub(super) item: Text,
    /// A script counts as a write, but may only look at what other writes have changed.
    pub(super) is_script: bool,
}

flowgraph_machine::saved!(struct Write { target, item, is_script });

pub(super) fn item_hash(item: &Value) -> Text {
    fingerprint("item", item)
}

/// The call that a command makes, or asks about.
pub(super) fn call_of(command: &Command) -> Option<&Call> {
    match command {
        Command::Call(_, attempt) => Some(&attempt.call),
        Command::Ask(_, open) => open.call.as_ref(),
        _ => None,
    }
}

impl Footprint {
    /// Of the call that a command of this machine makes or asks about, while that is open.
    pub(super) fn of(command: &Command, machine: &Machine) -> Option<Self> {
        let call = call_of(command).filter(|call| call.is_gated())?;
        if !call.is_write() {
            return Some(Self::Read);
        }
        let request = &call.request;
        let url = request["url"].as_str().and_then(|url| url.split('?').next());
        let target = match call.kind {
            CallKind::Plugin => vec![request["kind"].clone(), request["target"].clone()],
            _ => vec![request["tool"].clone(), request["method"].clone(), url.into()],
        };
        Some(Self::Write(Write {
            target: fingerprint(call.kind.as_str(), &target.into()),
            item: machine.item_for(command.awaits()?.0).map(item_hash).unwrap_or_default(),
            is_script: call.kind == CallKind::Code,
        }))
    }

    /// Whether its result may be out of date after another write.
    pub(super) fn looks(&self) -> bool {
        matches!(self, Self::Read | Self::Write(Write { is_script: true, .. }))
    }

    pub(super) fn to_stored(&self) -> Value {
        match self {
            Self::Read => "read".into(),
            Self::Write(Write { target, item, is_script }) => {
                object! {"target" => target, "item" => item, "script" => *is_script}.into()
            }
        }
    }

    pub(super) fn from_stored(stored: &Value) -> Option<Self> {
        let fields = Fields(stored);
        if *stored == "read" {
            return Some(Self::Read);
        }
        let (target, item) = fields.text("target").zip(fields.text("item"))?;
        Some(Self::Write(Write { target, item, is_script: fields.flag("script") }))
    }
}
