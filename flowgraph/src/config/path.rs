use crate::value::NULL;
use crate::{Text, Value};
use std::fmt;

/// One step into a document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// To a member of an object.
    Key(Text),
    /// To an element of an array.
    Index(usize),
}

impl From<&str> for Segment {
    fn from(key: &str) -> Self {
        Self::Key(key.into())
    }
}

impl From<&Text> for Segment {
    fn from(key: &Text) -> Self {
        Self::Key(key.clone())
    }
}

impl From<usize> for Segment {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// A place in a document. It prints as `config.cases[0].test`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Segment>);

impl Path {
    /// A path of one step.
    pub fn of(segment: impl Into<Segment>) -> Self {
        Self(vec![segment.into()])
    }

    /// The path with one more step.
    #[must_use]
    pub fn join(&self, segment: impl Into<Segment>) -> Self {
        self.0.iter().cloned().chain([segment.into()]).collect()
    }

    /// The path with the steps of `rest` after it.
    #[must_use]
    pub fn concat(&self, rest: &Self) -> Self {
        self.0.iter().chain(&rest.0).cloned().collect()
    }

    /// The path without its last step.
    #[must_use]
    pub fn parent(&self) -> Self {
        Self(self.0.split_last().map(|(_, parent)| parent.to_vec()).unwrap_or_default())
    }

    /// The path without its first `count` steps.
    #[must_use]
    pub fn skip(&self, count: usize) -> Self {
        self.0.iter().skip(count).cloned().collect()
    }

    /// What `root` has here, or null.
    pub fn find<'a>(&self, root: &'a Value) -> &'a Value {
        self.0.iter().fold(root, |value, segment| match segment {
            Segment::Key(key) => value.get(key).unwrap_or(&NULL),
            Segment::Index(index) => &value[*index],
        })
    }

    /// The path as a JSON Pointer.
    pub fn pointer(&self) -> String {
        let step = |segment: &Segment| match segment {
            Segment::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Segment::Index(index) => format!("/{index}"),
        };
        self.0.iter().map(step).collect()
    }
}

impl FromIterator<Segment> for Path {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, segment)| match segment {
            Segment::Key(key) if position == 0 => f.write_str(key),
            Segment::Key(key) => write!(f, ".{key}"),
            Segment::Index(index) => write!(f, "[{index}]"),
        })
    }
}
