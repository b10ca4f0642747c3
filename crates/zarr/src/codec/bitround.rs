//! `bitround`: numbers whose lower bits were rounded away. It is only read.
//!
//! - Specification: <https://github.com/zarr-developers/zarr-extensions/tree/main/codecs/bitround>
//! - Aliases: `numcodecs.bitround`.
//! - Also read by: zarr-python and zarrs.
//!
//! The rounded numbers are stored in their own type, so a reader has nothing to undo.
//!
//! ```json
//! {"name": "bitround", "configuration": {"keepbits": 10}}
//! ```

use super::interface::{Definition, Parser};

pub(super) const DEFINITION: Definition = Definition {
    names: &["bitround", "numcodecs.bitround"],
    parser: Parser::ArrayToArray(|_, _| Ok(())),
    encodings: &[],
};
