//! Finds the layout of an array that we wrote earlier, to go on with it or to copy its chunks.
//!
//! The metadata does not name the encoding. It is the one whose codecs read the array's chunks.

use fieldpack_array::Region;
use fieldpack_bound::Limit;
use fieldpack_runtime::{Result, error};
use fieldpack_zfp::Mode;

use super::{
    array::ArrayWriter,
    copy::as_stored_array,
    layout::{ArrayLayout, ArrayRequest},
};
use crate::{
    chain::Chain,
    codec::{self, interface::Fit, zfp_stream::Framing},
    metadata::ArrayMetadata,
};

impl ArrayLayout {
    /// The layout of the array with this `metadata`, for more steps such as that of `request`.
    pub fn of_existing(request: &ArrayRequest, metadata: &ArrayMetadata) -> Result<Self> {
        let time_axes = usize::from(request.max_steps.is_some());
        let chunk = metadata.chunk_shape().get(time_axes..).unwrap_or_default();
        let mut layout = Self::reading(request, chunk, &metadata.chain).ok_or_else(|| {
            error!(
                Unsupported,
                "its chunks are not of a form that this fieldpack writes"
            )
        })?;
        if let Some(shard) = metadata.shard_shape() {
            layout.shard = shard.to_vec();
        }
        Ok(layout)
    }

    /// A layout under which the chunks of the field of `request` can be copied, if that comes from
    /// a store whose chunks are worth keeping. Any that cannot be copied are encoded without loss.
    ///
    /// Some settings cannot hold other values than their own. They are kept only if the field's
    /// store is the `sole_source`, and all of its array is asked for.
    pub fn for_copying(request: &ArrayRequest, sole_source: bool) -> Option<Self> {
        /// Smaller lossless chunks are soon encoded again, perhaps in a better shape.
        const MIN_LOSSLESS_VALUES: usize = 4096;
        let field = request.field;
        let rank = field.shape().len();
        let corner = field.origin(&Region::whole(&vec![1; rank]));
        let metadata = as_stored_array(&corner)?.metadata();
        let chunk_shape = metadata.chunk_shape();
        let (dropped, chunk) = chunk_shape.split_at(chunk_shape.len().checked_sub(rank)?);

        let record = metadata.notes.record.as_ref()?;
        let is_small = chunk.iter().product::<usize>() < MIN_LOSSLESS_VALUES;
        if (record.is_lossless() && is_small) || dropped.iter().any(|&length| length > 1) {
            return None;
        }
        let layout = Self::reading(request, chunk, &metadata.chain)?;
        let takes_any_values = layout.delta.shift.is_none() && layout.limit == Limit::Exact;
        let is_whole = sole_source && metadata.shape.ends_with(field.shape());
        (takes_any_values || is_whole).then_some(layout)
    }

    /// The layout with this `chunk` whose chain reads the chunks of `stored`, if there is one. Of
    /// several, it is the one with the same settings.
    fn reading(request: &ArrayRequest, chunk: &[usize], stored: &Chain) -> Option<Self> {
        if chunk.len() != request.field.shape().len() {
            return None;
        }
        let mut template = Self::cut(request, chunk);
        template.copies_chunks = true;
        template.limit = limit_of_all_chunks(stored);
        template.delta = stored.delta_settings();
        let added_axes = template.chunk.len().checked_sub(stored.spec.shape.len())?;
        for axis in &mut template.delta.axes {
            *axis += added_axes;
        }
        let target = template.target(request.field.data_type(), request.options);
        let target = target.ok()?;

        let mut found = None;
        for encoding in codec::encodings() {
            if !matches!(encoding.fit(&target), Fit::Suits) {
                continue;
            }
            let layout = template.clone().with_encoding(encoding);
            let Ok(writer) = ArrayWriter::new(layout, request.field, request.options) else {
                continue;
            };
            let chain = &writer.metadata.chain;
            if chain.reads_chunks_of(stored)
                && (found.is_none() || has_compressor_of(chain, stored))
            {
                found = Some(writer.layout);
            }
        }
        found
    }
}

/// Whether two chains have the same settings for what comes before their checksum.
fn has_compressor_of(chain: &Chain, other: &Chain) -> bool {
    chain.to_json().iter().nth_back(1) == other.to_json().iter().nth_back(1)
}

/// Only the registered `zfp` has one limit for all chunks.
fn limit_of_all_chunks(chain: &Chain) -> Limit {
    match chain.bare_zfp() {
        Some(Framing::Headerless(Mode::Accuracy(tolerance))) => Limit::Abs(tolerance),
        Some(Framing::Headerless(Mode::Rate(bits))) => Limit::Rate(bits),
        Some(Framing::Headerless(Mode::Precision(planes))) => Limit::Precision(planes),
        _ => Limit::Exact,
    }
}
