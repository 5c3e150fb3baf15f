//! Tests of the real binary.
#![cfg(test)]

mod author;
mod crashes;
mod run;
mod stored;
mod support;
