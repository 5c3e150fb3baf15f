//! The tests of the command line cover what the engine and the server then do.
#![cfg(test)]

#[path = "setup/plugins.rs"]
mod plugins;

use flowgraph::Graph;
use flowgraph_exec::{Engine, RunOptions, StartError};
use flowgraph_host::Flows;
use flowgraph_server::Access;
use flowgraph_setup::{Config, Setup};
use flowgraph_store::MemoryStore;

const FETCH: &str = "
nodes:
  - {id: start, kind: trigger}
  - {id: get, kind: http_request, config: {url: 'http://127.0.0.1/'}}
edges: [{from: start, to: get}]";

fn setup(content: &str) -> Setup {
    Config::parse(content.as_bytes(), |_| None).unwrap().into()
}

fn server_fault(setup: &Setup) -> Option<String> {
    let flows = Flows::new(Engine::new(), MemoryStore::new());
    setup.server(flows).err().map(|error| error.to_string())
}

/// The run is never polled, so it sends nothing.
async fn start_fault(setup: Setup) -> Option<StartError> {
    let engine = setup.engine(Engine::new(), MemoryStore::new()).await.unwrap();
    let graph: Graph = FETCH.parse().unwrap();
    engine.run(&engine.compile(&graph).unwrap(), RunOptions::new()).err()
}

#[tokio::test]
async fn a_setup_for_mocks_gives_no_real_capability() {
    assert!(start_fault(Setup::default()).await.is_none());
    let fault = start_fault(Setup::for_mocks(b"").unwrap()).await;
    assert!(matches!(fault, Some(StartError::MissingCapabilities(_))), "{fault:?}");
}

#[tokio::test]
async fn all_tokens_must_differ() {
    let with_shared = |token: &str| {
        let people = setup("people.ada.token = 'a-long-token-of-ada'");
        people.with_token("SHARED", token, Access::shared("api"))
    };
    assert_eq!(server_fault(&with_shared("another-long-token")), None);
    assert_eq!(
        server_fault(&with_shared(" a-long-token-of-ada\n")).unwrap(),
        "SHARED must differ from the token of `ada`"
    );
}

#[tokio::test]
async fn a_missing_variable_is_no_token() {
    let setup = Setup::for_mocks(b"people.ada.token = '${FLOWGRAPH_SETUP_UNSET}'").unwrap();
    assert_eq!(server_fault(&setup).unwrap(), "set the variable that has the token of `ada`");
}

/// The slots are only taken, so nothing is sent.
#[tokio::test]
async fn the_limits_of_the_file_hold_for_all_its_engines_and_for_a_default_connection() {
    let setup = setup(
        "connections.slack.team.token = 'a-long-token'
         limits = [{concurrency = 1, per = ['scope'], only.connection = 'team'}]",
    );
    let engine = async || setup.engine(Engine::new(), MemoryStore::new()).await.unwrap();
    let (first, second) = (engine().await, engine().await);
    let post = flowgraph::value!({"type": "call", "kind": "tool", "request": {"tool": "slack_post_message"}});
    let slot = first.slot_for(&post).await;

    let mut context = std::task::Context::from_waker(std::task::Waker::noop());
    let mut waiting = std::pin::pin!(second.slot_for(&post));
    assert!(waiting.as_mut().poll(&mut context).is_pending());
    drop(slot);
    assert!(waiting.await.is_some());
}
