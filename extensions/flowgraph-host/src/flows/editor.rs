use super::library::Library;
use crate::base::Actor;

/// A person or an agent who changes the flows and drafts of a library.
#[derive(Clone, Copy)]
pub(crate) struct Editor<'a> {
    pub(crate) library: &'a Library,
    pub(crate) actor: &'a Actor,
}
