//! Whether a program depends on its own input.

use crate::Program;
use crate::ir::{Kind, Term};

impl Program {
    /// Whether it may read the current item as `.`. It does in `.email | length`, and does not in
    /// `items | map(.email)`.
    pub fn may_read_dot(&self) -> bool {
        uses_input(&self.root)
    }
}

fn uses_input(term: &Term) -> bool {
    match &term.kind {
        Kind::Pipe(first, _) => uses_input(first),
        Kind::Identity | Kind::Builtin(_) | Kind::Call { .. } | Kind::Assign(..) => true,
        kind => {
            let mut uses = false;
            kind.for_each_child(|child| uses = uses || uses_input(child));
            uses
        }
    }
}
