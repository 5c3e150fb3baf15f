//! A capability in an `Arc` is one too, so that a host or a test can keep a handle on it.

use super::*;
use flowgraph_value::{Text, Value};
use std::sync::Arc;

// `async_trait` has to see each `&`, so the types are passed as tokens.
macro_rules! forward {
    ($($trait:ident {
        $(fn $plain:ident($($own:ident: $kind:ty),*) -> $given:ty;)*
        $(async $method:ident($($name:ident: [$($type:tt)+]),*) -> $result:ty;)*
    })*) => {$(
        #[async_trait]
        impl<T: $trait + ?Sized> $trait for Arc<T> {
            $(fn $plain(&self, $($own: $kind),*) -> $given {
                (**self).$plain($($own),*)
            })*
            $(async fn $method(&self, $($name: $($type)+),*) -> $result {
                (**self).$method($($name),*).await
            })*
        }
    )*};
}

forward! {
    Approver {
        async ask(request: [Request], context: [&CallContext]) -> Option<Answer>;
    }
    Artifacts {
        async put(bytes: [Vec<u8>], media_type: [&str]) -> Result<ArtifactRef, Failure>;
        async read(id: [&str]) -> Result<Option<Vec<u8>>, Failure>;
    }
    Claims {
        async claim(keys: [&[Text]], context: [&CallContext]) -> Result<Vec<bool>, Failure>;
        async release(run_id: [&str]) -> Result<(), Failure>;
    }
    Clock {
        fn now() -> Timestamp;
        async sleep_until(time: [Timestamp]) -> ();
    }
    Code {
        fn supports(language: &str) -> bool;
        async run(request: [CodeRequest], context: [&CallContext]) -> Result<Value, Failure>;
    }
    Http {
        fn connections() -> Vec<Connection>;
        fn named_hosts_only(origins: &[Text]) -> Option<Arc<dyn Http>>;
        async send(request: [HttpRequest], context: [&CallContext]) -> Result<HttpResponse, Failure>;
    }
    Memory {
        async get(key: [&str], context: [&CallContext]) -> Result<Option<Value>, Failure>;
        async set(key: [&str], value: [Option<Value>], context: [&CallContext]) -> Result<(), Failure>;
        async search(query: [&str], context: [&CallContext]) -> Result<Vec<(Text, Value)>, Failure>;
    }
    Model {
        fn check(model: Option<&str>) -> Result<(), Failure>;
        async complete(request: [ModelRequest], context: [&CallContext]) -> Result<ModelReply, Failure>;
    }
    Tools {
        fn contracts() -> Vec<ToolContract>;
        fn connections() -> Vec<Connection>;
        async invoke(call: [ToolCall], context: [&CallContext]) -> Result<Value, Failure>;
    }
}
