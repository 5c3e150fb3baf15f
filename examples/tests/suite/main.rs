//! Tests of the manual. Its Rust examples are the documentation tests of `src/lib.rs`.
#![cfg(test)]

mod blocks;
mod pages;
