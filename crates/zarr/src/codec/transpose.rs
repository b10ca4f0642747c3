//! `transpose`: stores a chunk's axes in another order.
//!
//! - Specification: <https://zarr-specs.readthedocs.io/en/latest/v3/codecs/transpose/>
//! - Aliases: none. The `order` may also be `"C"` or `"F"`, as in Zarr v2.
//! - Also read by: zarr-python, zarrs and tensorstore.
//! - Written for: an `--order` other than C.
//!
//! ```json
//! {"name": "transpose", "configuration": {"order": [2, 0, 1]}}
//! ```
//!
//! The order is only a change of strides, so no element is moved for it.

use fieldpack_array::Order;
use fieldpack_runtime::{Context, Result};
use serde_json::{Value, json};

use super::interface::{ChunkSpec, Definition, Parser};
use crate::json::{Extension, member};

pub(super) const DEFINITION: Definition = Definition {
    names: &["transpose"],
    parser: Parser::ArrayToArray(apply),
    encodings: &[],
};

fn apply(codec: Extension, spec: &mut ChunkSpec) -> Result<()> {
    let order = match codec.configuration["order"].as_str() {
        Some(letter) => letter.parse().or_damaged("transpose")?,
        None => Order::Axes(member(codec.configuration, "order")?),
    };
    // The order counts the axes as any earlier transpose has left them.
    let positions = order.axes(spec.axes.len()).or_damaged("transpose")?;
    spec.axes = positions
        .iter()
        .map(|&position| spec.axes[position])
        .collect();
    Ok(())
}

/// The codec that gives chunks the order of `spec`, unless that is C order.
pub(crate) fn to_json(spec: &ChunkSpec) -> Option<Value> {
    if spec.axes.is_sorted() {
        return None;
    }
    Some(json!({"name": "transpose", "configuration": {"order": spec.axes}}))
}
