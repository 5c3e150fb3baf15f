//! The edges that take the place of a removed node. They never let a node run past a gate.

use crate::draft::Draft;
use crate::edge::Ends;
use crate::error::{OpError, OpErrorKind, Outcome};
use crate::guards::{Answers, Reach, needed_inputs};
use flowgraph::Value;

pub(super) struct Bridge<'a> {
    id: &'a str,
    /// The output port whose successors are joined.
    port: &'a str,
    sources: Vec<Ends<'a>>,
    gates: Vec<Ends<'a>>,
}

fn refusal(message: String, help: String) -> OpError {
    OpError::new(OpErrorKind::DropsGate, message).help(help)
}

impl<'a> Bridge<'a> {
    /// `edges` are those of `node`, which is still in the draft.
    pub(super) fn over(
        draft: &mut Draft,
        node: &'a Value,
        port: &'a str,
        edges: &'a [(usize, Value)],
    ) -> Outcome<Self> {
        let id = node["id"].as_str().unwrap_or_default();
        let edges = || edges.iter().filter_map(|(_, edge)| Ends::of(edge));
        let (gates, sources) =
            edges().filter(|ends| ends.from != id).partition(|ends| ends.is_gate());
        let bridge = Self { id, port, sources, gates };
        for out in edges().filter(|ends| ends.to != id) {
            bridge.check_successor(draft, out)?;
        }
        if !needed_inputs(&draft.vocabulary, node).is_empty() && edges().any(|ends| ends.to != id) {
            bridge.check_pairing(draft)?;
        }
        Ok(bridge)
    }

    /// The edges that stand for one edge of the removed node.
    pub(super) fn in_place_of(&self, out: Ends<'a>) -> Vec<Ends<'a>> {
        if out.to == self.id || out.from_port != self.port {
            return Vec::new();
        }
        let sources = self.sources.iter().map(|source| source.joined(out));
        let gates = self.gates.iter().map(|gate| Ends { to: out.to, ..*gate });
        sources.chain(gates).collect()
    }

    fn check_successor(&self, draft: &mut Draft, out: Ends<'a>) -> Outcome {
        let id = self.id;
        let target = out.to;
        if out.is_gate() && self.in_place_of(out).is_empty() {
            return Err(refusal(
                format!("`{target}` would lose its gate `{out}`"),
                format!("give `{target}` another gate, and remove that edge first"),
            ));
        }
        if out.is_gate() && self.sources.len() > 1 {
            return Err(refusal(
                format!(
                    "any one input of `{id}` opens the gate `{out}`, but as gates of their own `{target}` would need them all"
                ),
                format!("keep `{id}`, or give `{target}` another gate and remove that edge first"),
            ));
        }
        if out.is_gate() || out.from_port != self.port {
            return Ok(());
        }
        let is_new = |gate: &&Ends<'_>| draft.find_edge(Ends { to: target, ..**gate }).is_none();
        let Some(gate) = self.gates.iter().find(is_new) else { return Ok(()) };
        let is_other_input =
            |ends: Ends<'_>| ends.to == target && ends.from != id && !ends.is_gate();
        if draft.edges_of(target).iter().filter_map(|(_, edge)| Ends::of(edge)).any(is_other_input)
        {
            return Err(refusal(
                format!(
                    "the gate `{gate}` cannot move to `{target}`, whose other inputs it would hold back"
                ),
                "move the gate to another node first".into(),
            ));
        }
        Ok(())
    }

    /// A merge that pairs its inputs holds one back until the other comes, as from an approval.
    fn check_pairing(&self, draft: &mut Draft) -> Outcome {
        let document = draft.get(&[])?.as_object().cloned().unwrap_or_default();
        let reach = Reach::of(&draft.vocabulary, &document, Answers::AllRefuse);
        if reach.works(self.id) || reach.is_gated_off(self.id) {
            return Ok(());
        }
        let Some(open) = self.sources.iter().find(|source| reach.carries_items(**source)) else {
            return Ok(());
        };
        Err(refusal(
            format!(
                "the items of `{open}` would no longer wait for the other input of `{}`",
                self.id
            ),
            "remove that edge first".into(),
        ))
    }
}
