use serde::{Deserialize, Serialize};

/// Tokens that model calls took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    input_tokens: u64,
    output_tokens: u64,
}

impl Usage {
    /// The tokens that were sent and received.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self { input_tokens, output_tokens }
    }

    /// The tokens that were sent.
    pub fn input_tokens(self) -> u64 {
        self.input_tokens
    }

    /// The tokens that were received.
    pub fn output_tokens(self) -> u64 {
        self.output_tokens
    }
}
