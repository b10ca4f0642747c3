//! `fieldpack.predictive`: a chunk's floats as a stream of our own predictive codec.
//!
//! - Specification: `docs/internals/predictive-codec.md`.
//! - Aliases: none.
//! - Also read by: zarr-python with the `fieldpack` package.
//! - Written for: `--codec predictive`.
//!
//! ```json
//! {"name": "fieldpack.predictive", "configuration": {}}
//! ```
//!
//! A stream holds only the part of its chunk that is within the array, so padding costs nothing.

use std::sync::Arc;

use fieldpack_array::{
    Array, Region, ViewMut,
    predictive::{self, Coder, Settings, Tolerance},
};
use fieldpack_bound::{Errors, Limit};
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::{Value, json};

use super::interface::{
    Accepts, ArrayToBytes, ChunkSize, ChunkSpec, Content, Definition, Encoded, Encoding, Fit, Goal,
    Parser, Stages, Target, Workspace,
};

pub(super) const DEFINITION: Definition = Definition {
    names: &["fieldpack.predictive"],
    // A reader has no use for the configuration.
    parser: Parser::ArrayToBytes(|_, _| Ok(Arc::new(Predictive))),
    encodings: &[&Predictive],
};

#[derive(Debug)]
pub(crate) struct Predictive;

impl ArrayToBytes for Predictive {
    /// Other programs obey this when they edit a store. With no tolerance, they add no loss.
    fn to_json(&self, _spec: &ChunkSpec) -> Value {
        json!({"name": "fieldpack.predictive", "configuration": {}})
    }

    fn decode(
        &self,
        spec: &ChunkSpec,
        bytes: &[u8],
        part: &Region,
        output: &mut ViewMut,
        workspace: &mut Workspace,
    ) -> Result<()> {
        /// A float of either type.
        const ZERO: [u8; 8] = [0; 8];
        if lacks_first_axis(spec, bytes)? {
            let part: Region = part.ranges().skip(1).collect();
            let mut output = output.map(|layout| layout.slab(0));
            return self.decode(
                &spec.without_first_axis(),
                bytes,
                &part,
                &mut output,
                workspace,
            );
        }
        let held = held_region(spec, bytes)?;
        let part = in_stored_order(part, spec);
        let mut output = output.map(|layout| layout.permuted(&spec.axes));
        let coder = workspace.get::<Coder>();
        if part == held {
            return coder.decode_into(bytes, &mut output);
        }

        let values = coder.decode(bytes)?;
        let overlap = part.intersect(&held);
        if overlap != part {
            output.fill(&ZERO);
        }
        if !overlap.is_empty() {
            let mut output = output.region(&overlap.relative_to(&part));
            output.copy_from(&values.view().region(&overlap));
        }
        Ok(())
    }

    fn encode<'a>(
        &self,
        chunk: &'a mut Array,
        goal: &Goal,
        workspace: &'a mut Workspace,
    ) -> Result<Encoded<'a>> {
        let values = chunk.view().region(goal.valid);
        let values = values.map(|layout| layout.permuted(&goal.spec.axes));
        let encoded = workspace.get::<Coder>().encode(&values, &settings(goal)?)?;
        Ok(Encoded {
            bytes: encoded.stream,
            errors: Errors {
                // Either may have overflowed, and JSON has no infinity.
                absolute: encoded.errors.absolute.min(f64::MAX),
                relative: encoded.errors.relative.min(f64::MAX),
            },
        })
    }
}

/// Whether a stream leaves out its chunk's first axis, of length 1. It does if it was copied from a
/// store of one step into a series.
fn lacks_first_axis(spec: &ChunkSpec, stream: &[u8]) -> Result<bool> {
    let rank = predictive::header(stream)?.shape.len();
    Ok(spec.shape.len() == rank + 1 && spec.shape[0] == 1)
}

/// The part of its chunk that a stream holds, with the axes in the stored order.
fn held_region(spec: &ChunkSpec, stream: &[u8]) -> Result<Region> {
    let header = predictive::header(stream)?;
    let chunk_shape = spec.stored_shape();
    let fits = header.shape.len() == chunk_shape.len()
        && header
            .shape
            .iter()
            .zip(&chunk_shape)
            .all(|(held, whole)| held <= whole);
    ensure!(
        fits && predictive::data_type(&header) == spec.data_type,
        Damaged,
        "a chunk of {} {chunk_shape:?} has a stream of {} {:?}",
        spec.data_type,
        header.float_type,
        header.shape
    );
    Ok(Region::whole(&header.shape))
}

fn in_stored_order(region: &Region, spec: &ChunkSpec) -> Region {
    Region {
        start: spec.axes.iter().map(|&axis| region.start[axis]).collect(),
        shape: spec.axes.iter().map(|&axis| region.shape[axis]).collect(),
    }
}

fn settings(goal: &Goal) -> Result<Settings> {
    let tolerance = match goal.limit {
        Limit::Exact => Tolerance::LOSSLESS,
        Limit::Abs(amount) => Tolerance::absolute(amount),
        Limit::Rel { fraction, floor } => Tolerance {
            absolute: floor,
            relative: fraction,
        },
        Limit::Rate(_) | Limit::Precision(_) => bail!(Usage, "only ZFP has a rate or a precision"),
    };
    let ordinary = &goal.guards.ordinary;
    let mut settings = Settings::new(tolerance);
    settings.markers.clone_from(&ordinary.markers);
    settings.valid_range = ordinary.valid_range.min..=ordinary.valid_range.max;
    settings.keeps_signs = goal.content.keeps_signs();
    settings.has_cubes = match goal.content {
        Content::Cubes => goal.spec.shape.iter().filter(|&&length| length > 1).count() == 1,
        Content::Blocks => goal.spec.axes.is_sorted() && goal.valid.shape.ends_with(&[4, 4, 4]),
        Content::Grid | Content::Overview => false,
    };
    Ok(settings)
}

impl Encoding for Predictive {
    fn codec_name(&self) -> &'static str {
        "predictive"
    }

    fn accepts(&self) -> Accepts {
        Accepts {
            endian: false,
            sub_byte: false,
            zfp_modes: false,
        }
    }

    fn chunk_size(&self) -> ChunkSize {
        ChunkSize::Large
    }

    fn fit(&self, target: &Target) -> Fit {
        let spec = &target.spec;
        if target.is_plain()
            && predictive::takes(spec.data_type)
            && spec.shape.len() <= predictive::MAX_RANK
        {
            Fit::Suits
        } else {
            Fit::LacksType
        }
    }

    fn stages(&self, _target: &Target) -> Stages {
        Stages::only(Predictive)
    }
}
