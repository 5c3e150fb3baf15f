//! The shape that a program gives, and what is wrong with it on values of known shapes.
//!
//! One walk over the tree finds both. It never follows a call of a `def`, so it is linear.

mod builtins;
mod extent;
mod findings;
mod narrow;
mod operators;
mod paths;
mod reads;
mod signatures;
mod walk;

pub use findings::{Certainty, Concern, Miss, Operand, Remark, Slip, Spelling, Use};

use crate::ir::Outputs;
use crate::shape::Shape;
use crate::{Name, NullOrder, Program};
use narrow::Scope;
use walk::Walk;

/// An expression gets no more.
pub const MOST_REMARKS: usize = 16;

/// Where a program stands.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The shapes of its names.
    pub names: &'a dyn Fn(&Name) -> Shape,
    /// The program as it is written.
    pub source: &'a str,
    /// What is added to each span.
    pub offset: usize,
    /// What its result is for.
    pub purpose: Purpose,
}

/// What the result of a program is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It is the value of a field.
    Value,
    /// It is a part of a template.
    Part,
    /// It is a test, in which null counts as false.
    Test(NullOrder),
}

/// What is known of a program before a run.
#[derive(Clone, Debug, Default)]
pub struct Inference {
    /// What it gives.
    pub shape: Shape,
    /// The keys that it reads in vain.
    pub misses: Vec<Miss>,
    /// All else that is wrong with it, or may be.
    pub remarks: Vec<Remark>,
    /// For a test: the items for which it can be false, and those for which it can be true.
    pub outcomes: Option<Box<[Shape; 2]>>,
}

impl Program {
    /// What the program gives where its names have these shapes.
    pub fn shape(&self, names: &dyn Fn(&Name) -> Shape) -> Shape {
        self.infer(Setting { names, source: "", offset: 0, purpose: Purpose::Value }).shape
    }

    /// What the program gives where it stands, and what is wrong with it there.
    pub fn infer(&self, setting: Setting<'_>) -> Inference {
        let (root, mut walk) = (&self.root, Walk::new(setting));
        let scope = Scope::of_item((setting.names)(&Name::Item));
        let (shape, outcomes) = match setting.purpose {
            Purpose::Test(_) => {
                let (shape, outcomes) = walk.whole_test(root, &scope, self.tests_shape());
                (shape, Some(Box::new(outcomes)))
            }
            _ => (walk.term(root, &scope), None),
        };
        walk.result(root, &shape);
        self.definitions.iter().for_each(|definition| walk.definition(&definition.body));
        let (misses, remarks) = walk.finish();
        let shape = if root.outputs == Outputs::One { shape } else { shape.or_null() };
        Inference { shape, misses, remarks, outcomes }
    }
}
