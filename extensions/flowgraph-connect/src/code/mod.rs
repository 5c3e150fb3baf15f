//! Runs `code` nodes.
