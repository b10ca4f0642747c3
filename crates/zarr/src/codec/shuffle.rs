//! `numcodecs.shuffle`: the first bytes of all elements, then the second, and so on. It is only
//! read.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/filter/shuffle.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//!
//! ```json
//! {"name": "numcodecs.shuffle", "configuration": {"elementsize": 4}}
//! ```

use std::sync::Arc;

use fieldpack_array::{Planes, Shuffle};
use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::interface::{BytesToBytes, ChunkSpec, Decoded, Definition, Parser, Workspace, room};
use crate::json::{Extension, member};

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.shuffle"],
    parser: Parser::BytesToBytes(parse),
    encodings: &[],
};

const DEFAULT_ELEMENT_SIZE: usize = 4;

#[derive(Debug)]
struct ByteShuffle {
    element_size: usize,
}

fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn BytesToBytes>> {
    let element_size = match member(codec.configuration, "elementsize")? {
        None => DEFAULT_ELEMENT_SIZE,
        // NCZarr writes 0 for the size of the array's type.
        Some(0) => spec.stored_element_size(),
        Some(size) => size,
    };
    Ok(Arc::new(ByteShuffle { element_size }))
}

impl BytesToBytes for ByteShuffle {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.shuffle", "configuration": {"elementsize": self.element_size}})
    }

    fn decode(
        &self,
        input: &[u8],
        _max_size: usize,
        output: &mut Vec<u8>,
        _workspace: &mut Workspace,
    ) -> Result<Decoded> {
        let planes = Planes::new(Shuffle::Bytes, self.element_size, input.len());
        planes.join(input, room(output, input.len())?);
        Ok(Decoded::InOutput(input.len()))
    }
}
