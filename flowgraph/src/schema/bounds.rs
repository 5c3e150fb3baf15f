//! What a check may take. It grows with the size of the value, and somewhat with that of the schema.
//!
//! | Pass | If it takes too much |
//! |---|---|
//! | Whether the value fits | The value is refused as too costly |
//! | All its faults | The next pass is made |
//! | Its first fault | The error names no fault |

use super::ParameterError;
use super::instance::InPlace;
use super::meter::{self, Allowance};
use super::parameters::Wording;
use super::patterns::{CostlyPatterns, CountedPattern};
use super::ranks::Ranks;
use crate::Value;
use jsonschema::{PatternOptions, ValidationOptions, Validator};

const STEPS_FOR_ANY_VALUE: u64 = 10_000_000;
/// For each byte of the value. A schema adds one for so many bytes of its own, since each part of the
/// value may be held against a long list of choices.
const STEPS_PER_BYTE: std::ops::RangeInclusive<u64> = 8..=256;
const SCHEMA_BYTES_PER_STEP: u64 = 256;
/// The memory for the errors of one pass.
const FAULTS_SIZE: u64 = 8 << 20;
/// That of one error, less its path and what it quotes of the schema.
const FAULT_SIZE: u64 = 512;
/// For a key against a costly pattern of `patternProperties`.
const KEY_BACKTRACKS: usize = 2000;

/// What the cost of a check depends on in its schema.
#[derive(Clone, Copy)]
pub(super) enum Bounds {
    Counted {
        patterns: CostlyPatterns,
        /// The size of the largest part that an error copies.
        largest_quote: u64,
        steps_per_byte: u64,
    },
    /// As in release 0.1.0.
    None,
}

impl Bounds {
    pub(super) fn of(schema: &Value) -> Self {
        let quotes = super::parts(schema).flat_map(|part| {
            ["enum", "const", "not", "pattern", "required"].map(|keyword| part[keyword].size())
        });
        let largest_quote = quotes.max().unwrap_or_default();
        let (least, most) = STEPS_PER_BYTE.into_inner();
        let steps_per_byte = most.min(least + schema.size() / SCHEMA_BYTES_PER_STEP);
        Self::Counted { patterns: CostlyPatterns::of(schema), largest_quote, steps_per_byte }
    }

    /// Those of a validator that keeps to these bounds.
    pub(super) fn options(self) -> ValidationOptions<'static, Retriever, InPlace> {
        let mut options = jsonschema::options_for::<InPlace>().offline();
        let Self::Counted { patterns, .. } = self else { return options };
        if patterns.for_texts {
            options = options
                .with_keyword("pattern", |_, source, _| Ok(Box::new(CountedPattern::new(source)?)));
        }
        if patterns.for_keys {
            let engine = PatternOptions::fancy_regex().backtrack_limit(KEY_BACKTRACKS);
            options = options.with_pattern_options(engine);
        }
        options
    }

    /// For a pass that makes no errors.
    pub(super) fn allowance(self, value: &Value) -> Allowance {
        let Self::Counted { patterns, steps_per_byte, .. } = self else { return Allowance::ANY };
        let steps = value.size().saturating_mul(steps_per_byte).saturating_add(STEPS_FOR_ANY_VALUE);
        let key_price: fn(usize) -> u64 = match patterns.for_keys {
            true => |length| 128 + (length as u64).saturating_pow(2) / 8,
            false => |length| 1 + length as u64 / 8,
        };
        Allowance { steps, key_price, ..Allowance::ANY }
    }

    fn allowance_with_errors(self, value: &Value) -> Allowance {
        let plain = self.allowance(value);
        let Self::Counted { patterns, largest_quote, .. } = self else { return plain };
        let faults = FAULTS_SIZE / (FAULT_SIZE + largest_quote + 2 * longest_path(value));
        // An error may copy the keys that it lists.
        let key_price =
            if patterns.for_keys { plain.key_price } else { |length| 32 + length as u64 };
        Allowance { faults: faults.max(1), key_price, ..plain }
    }

    /// With nothing `sent`, it does not look for the faults.
    pub(super) fn check(
        self,
        validator: &Validator<InPlace>,
        value: &Value,
        sent: Option<&Value>,
        ranks: Option<&Ranks>,
    ) -> Result<(), ParameterError> {
        let sent = match (meter::within(self.allowance(value), || validator.is_valid(value)), sent)
        {
            (Ok(true), _) => return Ok(()),
            (Ok(false), Some(sent)) => sent,
            (Ok(false), None) => return Err(ParameterError::unexplained()),
            (Err(_), _) => return Err(ParameterError::too_costly(sent.unwrap_or(value))),
        };
        let allowance = self.allowance_with_errors(value);
        let wording = Wording { ranks, is_cut: matches!(self, Self::Counted { .. }) };
        if let Ok(all) = meter::within(allowance, || validator.iter_errors(value)) {
            return Err(ParameterError::new(all, sent, wording));
        }
        let first = meter::within(allowance, || validator.validate(value).err()).ok().flatten();
        Err(ParameterError::new(first.into_iter(), sent, wording).among_many())
    }
}

type Retriever = std::sync::Arc<dyn jsonschema::Retrieve>;

/// In bytes, as a JSON pointer.
fn longest_path(value: &Value) -> u64 {
    let by_index = value.elements().iter().map(|element| 8 + longest_path(element));
    let by_key = value.members().map(|(key, member)| 1 + key.len() as u64 + longest_path(member));
    by_index.chain(by_key).max().unwrap_or_default()
}
