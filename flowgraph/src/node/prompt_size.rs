//! The estimate of tokens that no model has reported.

use crate::{Object, Value};

/// As in English prose.
const BYTES_PER_TOKEN: u64 = 4;

/// About how many tokens so many bytes of text are.
pub fn tokens_in(bytes: u64) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN)
}

/// As much of a model's request as tells its size.
#[derive(Debug)]
pub struct PromptSize {
    /// That of the instructions and the messages, which is known without a walk.
    text_size: u64,
    /// A value's size would count these many times over.
    schemas: [Value; 2],
}

impl PromptSize {
    /// Of this request.
    pub fn of(request: &Object) -> Self {
        Self {
            text_size: request["system"].size() + request["messages"].size(),
            schemas: [request["tools"].clone(), request["output_schema"].clone()],
        }
    }

    /// About how many bytes the model is sent.
    pub fn bytes(&self) -> u64 {
        let length = |schema: &Value| schema.to_string().len() as u64;
        self.text_size + self.schemas.iter().map(length).sum::<u64>()
    }
}
