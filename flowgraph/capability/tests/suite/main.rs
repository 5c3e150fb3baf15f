//! Tests of the capability traits, through the public API.
#![cfg(test)]

use flowgraph_capability::{CallContext, Failure, Model, ModelReply, ModelRequest, async_trait};
use flowgraph_value::Object;
use futures::executor::block_on;
use std::sync::Arc;

struct Picky;

#[async_trait]
impl Model for Picky {
    async fn complete(
        &self,
        _: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        Ok(ModelReply::new(context.idempotency_key()))
    }

    fn check(&self, _: Option<&str>) -> Result<(), Failure> {
        Err(Failure::new("unknown_model", "there is no such model"))
    }
}

#[test]
fn an_arc_forwards_methods_that_have_a_default_too() {
    let shared: Arc<dyn Model> = Arc::new(Picky);
    assert_eq!(Model::check(&shared, None), Picky.check(None));

    let context = CallContext::new("key");
    let reply = block_on(Model::complete(&shared, Object::new().into(), &context));
    assert_eq!(reply, Ok(ModelReply::new("key")));
}
