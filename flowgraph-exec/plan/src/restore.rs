//! Compiling a flow again, with what it was first compiled with.

use super::{Compiled, Flow};
use flowgraph::capability::ToolContract;
use flowgraph::{Graph, Limits, Object, Profile, Text, Vocabulary};
use flowgraph_validate::Validator;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// The contracts of the tools that a flow names, and the host's profiles that it names.
type Catalog<'a> = (Vec<ToolContract>, &'a Object);

impl Flow {
    /// Compiles a graph that has passed validation before, whatever today's rules make of it.
    pub fn restore(
        graph: &Graph,
        flows: HashMap<String, Graph>,
        catalog: Catalog<'_>,
        limits: &Limits,
        stubs: BTreeSet<Text>,
        vocabulary: &Vocabulary,
    ) -> Option<Self> {
        let validator = validator_of(flows, catalog, limits, vocabulary)?;
        let mut compiled = Compiled::new(validator.parse(graph), limits)?;
        compiled.plans.first_mut()?.stubs = stubs;
        Some(Self(Arc::new(compiled)))
    }

    /// The same flow, whose runs keep all that a node with this id could read.
    pub fn keeping_all_for(&self, node: &str) -> Option<Self> {
        let old = self.tables();
        let validator =
            validator_of(old.stored_flows(), old.catalog(), &old.limits, &old.vocabulary)?;
        let mut compiled = Compiled::build(validator.parse(self.graph()), &old.limits, Some(node))?;
        compiled.plans.first_mut()?.stubs.clone_from(&self.root().stubs);
        Some(Self(Arc::new(compiled)))
    }
}

impl Compiled {
    pub(super) fn stored_flows(&self) -> HashMap<String, Graph> {
        let plans = self.plans.iter();
        plans.filter_map(|plan| Some((plan.id.as_ref()?.to_string(), plan.graph.clone()))).collect()
    }

    pub(super) fn catalog(&self) -> Catalog<'_> {
        (self.contracts.values().map(|tool| tool.contract.clone()).collect(), &self.profiles)
    }
}

fn validator_of(
    flows: HashMap<String, Graph>,
    (contracts, profiles): Catalog<'_>,
    limits: &Limits,
    vocabulary: &Vocabulary,
) -> Option<Validator> {
    let validator = Validator::new()
        .with_vocabulary(vocabulary.clone())
        .with_catalog(contracts)
        .with_resolver(flows)
        .with_limits(limits.clone());
    profiles.iter().try_fold(validator, |validator, (name, profile)| {
        Some(validator.with_profile(name, Profile::try_from(profile).ok()?))
    })
}
