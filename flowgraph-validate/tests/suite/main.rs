//! Tests of the validator, through the public API.
#![cfg(test)]

mod cases;
mod habits;
mod kinds;
mod reports;
mod request_reads;
mod schedules;
mod support;
mod synonyms;
mod triggers;
mod typos;
mod values;
mod webhooks;
mod wiring;
