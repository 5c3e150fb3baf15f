//! Tests of runs, through the public API.
#![cfg(test)]

mod authoring;
mod cases;
mod generate;
mod hosting;
mod partial;
mod properties;
mod scale;
mod support;
