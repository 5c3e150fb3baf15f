/// Declares a type that is a JSON object with accessors. It converts to and from JSON in O(1) and
/// keeps members that it has no accessor for.
macro_rules! record {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name($crate::Object);

        impl $name {
            /// All members, as JSON has them.
            pub fn as_object(&self) -> &$crate::Object {
                &self.0
            }
        }

        impl From<$crate::Object> for $name {
            fn from(members: $crate::Object) -> Self {
                Self(members)
            }
        }

        impl From<$name> for $crate::Value {
            fn from(record: $name) -> Self {
                Self::Object(record.0)
            }
        }
    };
}
pub(crate) use record;

/// The objects among the elements of `list`, as records.
pub(crate) fn records<T: From<crate::Object>>(list: &crate::Value) -> impl Iterator<Item = T> {
    list.elements().iter().filter_map(|element| element.as_object().cloned().map(T::from))
}
