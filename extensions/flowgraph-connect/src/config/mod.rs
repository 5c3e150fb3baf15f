//! `flowgraph.toml`.
