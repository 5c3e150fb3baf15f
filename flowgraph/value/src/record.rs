/// Declares a type that is a JSON object with accessors. It converts to and from JSON in O(1) and
/// keeps members that it has no accessor for. The calling crate needs `serde`.
#[macro_export]
macro_rules! record {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name($crate::Object);

        impl $name {
            /// All members, as JSON has them.
            #[inline]
            pub fn as_object(&self) -> &$crate::Object {
                &self.0
            }
        }

        impl From<$crate::Object> for $name {
            #[inline]
            fn from(members: $crate::Object) -> Self {
                Self(members)
            }
        }

        impl From<$name> for $crate::Value {
            #[inline]
            fn from(record: $name) -> Self {
                Self::Object(record.0)
            }
        }
    };
}

/// The objects among the elements of `list`, as types that [`record!`](crate::record!) declared.
pub fn records<T: From<crate::Object>>(list: &crate::Value) -> impl Iterator<Item = T> {
    list.elements().iter().filter_map(|element| element.as_object().cloned().map(T::from))
}
