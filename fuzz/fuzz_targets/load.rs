//! Any bytes as a flow's file. What loads must save and load again as the same graph.
#![no_main]

use flowgraph::{Graph, Limits};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(graph) = Graph::from_slice(bytes, &flowgraph_fuzz::limits()) else { return };
    let json = graph.to_json();
    let utf16 = json.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for saved in [graph.to_yaml().into_bytes(), utf16, json.into_bytes()] {
        assert_eq!(Graph::from_slice(&saved, &Limits::default()).as_ref(), Ok(&graph));
    }
});
