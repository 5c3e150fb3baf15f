//! A node of a closure's kind. A pure one computes in place, and any other makes a call.

use super::config::Config;
use super::description::Description;
use super::json::ReadType;
use crate::capability::Effect;
use crate::config::Reader;
use crate::node::{Call, CallKind, Contracts, Kind, MAIN, Need, Reply, ResultSource};
use crate::node::{Shapes, Step, Work, listing, only, read_guarded};
use crate::shape::Shape;
use crate::{Failure, Object, Schema, Text, Value, object};
use serde::de::DeserializeOwned;

/// Runs a pure closure on one unit of a node.
pub(super) type Compute =
    Box<dyn Fn(&ClosureNode, &mut dyn Work) -> Result<(), Failure> + Send + Sync>;
/// Makes that for a node, given its config if that holds no binding.
pub(super) type Prepare = dyn Fn(&ReadType, Option<&Value>) -> Compute + Send + Sync;

pub(super) struct ClosureNode {
    description: &'static Description,
    config: Config,
    compute: Option<Compute>,
}

impl ClosureNode {
    pub(super) fn read(
        description: &'static Description,
        prepare: Option<&Prepare>,
        config: &Value,
        reader: &mut Reader,
    ) -> Option<Box<dyn Kind>> {
        read_guarded(reader, |reader| {
            let config = description.config.read(config, reader)?;
            let literal = if let Config::Literal(value) = &config { Some(value) } else { None };
            let compute = prepare.map(|prepare| prepare(&description.config.rust, literal));
            Some(Box::new(Self { description, config, compute }))
        })
    }

    pub(super) fn config<C: DeserializeOwned + 'static>(
        &self,
        work: &mut dyn Work,
    ) -> Result<C, Failure> {
        let config = &self.description.config;
        config.rust.read(&config.eval(&self.config, work)?)
    }

    pub(super) fn input<I: DeserializeOwned + 'static>(
        &self,
        work: &dyn Work,
    ) -> Result<I, Failure> {
        match self.description.declaration.is_whole_list {
            true => self.description.input.read(&work.items()),
            false => self.description.input.read(work.item(0)),
        }
    }

    /// Emits the items that the closure has returned, or that a mock has in their place.
    pub(super) fn emit(
        &self,
        work: &mut dyn Work,
        mut results: impl Iterator<Item = Reply>,
    ) -> Result<(), Failure> {
        if !self.description.is_routed {
            return results.try_for_each(|result| work.emit(MAIN, result?));
        }
        let (mut has_main, mut has_other, mut has_forwarded) = (false, false, false);
        for result in results {
            let result = result?;
            let (port, data) = self.route(&result)?;
            match data {
                Some(data) => work.emit(port, data.clone())?,
                None => work.forward_all(port)?,
            }
            has_main |= port == MAIN;
            has_other |= port != MAIN;
            has_forwarded |= data.is_none();
        }
        if has_other && !has_main && !has_forwarded {
            work.count_as_diverted();
        }
        Ok(())
    }

    /// The port that a result names, and its item unless that port passes the input on.
    fn route<'a>(&self, result: &'a Value) -> Result<(usize, Option<&'a Value>), Failure> {
        let (name, data) = match result {
            Value::Object(one) if one.len() == 1 => one.iter().next().unzip(),
            other => (other.as_text(), None),
        };
        let ports = &self.description.ports;
        let port = ports
            .iter()
            .position(|port| Some(&port.name) == name && port.schema.is_some() == data.is_some());
        port.map(|port| (port, data)).ok_or_else(|| {
            let ports = listing(ports.iter().map(|port| port.name.as_str()));
            let message = format!(
                "the result must be `{{PORT: item}}`, or the name of a port that passes its input on; the ports are {ports}"
            );
            Failure::new("unknown_port", message)
        })
    }

    /// Values that do not fit are refused here, so that no one is asked to approve them.
    fn call(&self, work: &mut dyn Work, effect: Effect) -> Result<Call, Failure> {
        let Description { declaration, config, input, reads_input, .. } = self.description;
        let values = config.eval(&self.config, work)?;
        config.rust.check(&values)?;
        let item = match (*reads_input, declaration.is_whole_list) {
            (false, _) => Value::Null,
            (true, false) => work.item(0).clone(),
            (true, true) => work.items(),
        };
        input.check(&item)?;
        let is_target = |key: &Text| config.targets.contains(&key.as_str());
        let target: Object = values.members().filter(|(key, _)| is_target(key)).collect();
        let mut request = object! {"kind" => &declaration.name, "version" => declaration.version};
        request.extend((!target.is_empty()).then_some(("target", target)));
        request.insert(
            "config",
            values.members().filter(|(key, _)| !is_target(key)).collect::<Object>(),
        );
        let call = Call::new(CallKind::Plugin, request.with("item", item), effect);
        Ok(Call { idempotent: declaration.is_idempotent, ..call })
    }
}

/// The whole config in the request of a call. A reviewer may have edited all but its `target`.
pub(super) fn config_in(request: &Object, description: &Description) -> Value {
    let targets = description.config.targets;
    let data = request["config"].members().filter(|(key, _)| !targets.contains(&key.as_str()));
    data.chain(request["target"].members()).collect::<Object>().into()
}

impl Kind for ClosureNode {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        match (&self.compute, self.description.declaration.effect) {
            (Some(compute), _) => compute(self, work).map(|()| Step::Done),
            (None, Some(effect)) => Ok(self.call(work, effect)?.into()),
            (None, None) => Err(Failure::new("missing_plugin", "read the node by `Kinds::read`")),
        }
    }

    fn resume(&self, work: &mut dyn Work, _: Value, replies: Vec<Reply>) -> Result<Step, Failure> {
        match only(replies)? {
            result if !self.description.is_many => self.emit(work, std::iter::once(Ok(result)))?,
            Value::Array(all) => self.emit(work, all.into_iter().map(Ok))?,
            _ => {
                return Err(Failure::new("invalid_result", "the result must be an array of items"));
            }
        }
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, port: usize) -> Shape {
        match self.port_schema(port) {
            Some(schema) => Shape::of_schema(schema.as_value()),
            None => shapes.input(),
        }
    }

    fn item_schema(&self) -> Option<&Schema> {
        (!self.description.declaration.is_whole_list).then_some(&self.description.input.schema)
    }

    fn port_schema(&self, port: usize) -> Option<&Schema> {
        self.description.ports.get(port)?.schema.as_ref()
    }

    fn needs(&self) -> Vec<Need> {
        let effect = self.description.declaration.effect;
        Vec::from_iter(effect.map(|effect| Need::Plugin { writes: effect != Effect::Read }))
    }

    fn stand_in_schema(&self, _: &Contracts) -> Option<Schema> {
        self.port_schema(MAIN).cloned()
    }

    fn result_source(&self) -> ResultSource<'_> {
        match self.description.declaration.effect {
            Some(_) => self.port_schema(MAIN).map_or(ResultSource::Unknown, ResultSource::Schema),
            None => ResultSource::Computed,
        }
    }
}

impl std::fmt::Debug for ClosureNode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple(&self.description.declaration.name).field(&self.config).finish()
    }
}
