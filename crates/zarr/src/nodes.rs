//! The nodes of a store, as they are listed for reading and for writing.
//!
//! A node's *path* has no slash at either end, and the root's is empty.

use fieldpack_dataset::Attributes;
use fieldpack_runtime::Error;

use crate::metadata::ArrayMetadata;

/// A group below the root.
#[derive(Clone)]
pub struct GroupNode {
    /// Where in the store it is.
    pub path: String,
    /// Its attributes.
    pub attrs: Attributes,
}

/// An array.
#[derive(Clone)]
pub struct ArrayNode {
    /// Where in the store it is.
    pub path: String,
    /// Its shape, type, codecs and attributes.
    pub metadata: ArrayMetadata,
}

/// A group or an array whose metadata cannot be read.
#[derive(Clone)]
pub struct UnreadableNode {
    /// Where in the store it is.
    pub path: String,
    /// Why it cannot be read.
    pub cause: Error,
}
