//! Undoes the filter H5Z-ZFP, number 32013, with our own codec.
//!
//! The filter's parameters are a word with its version, and then ZFP's header. A chunk is a stream
//! without a header, of the chunk's axes that are longer than 1.

use fieldpack_array::{Array, DataType, stream};
use fieldpack_runtime::{Context, Result, ensure};
use fieldpack_zfp::{Decoder, Header};
use rust_hdf5::format::messages::filter::{
    FILTER_ZFP, Filter, FilterPipeline, reverse_filters_masked_bounded,
};

pub(super) struct ZfpFilter {
    header: Header,
    data_type: DataType,
    /// The chunk's axes that are longer than 1.
    shape: Vec<usize>,
    /// The filters that were applied after it, such as a checksum.
    later: FilterPipeline,
}

impl ZfpFilter {
    /// `None` unless `filters` begin with it.
    pub(super) fn of(
        mut filters: Vec<Filter>,
        data_type: DataType,
        chunk_shape: &[usize],
    ) -> Result<Option<Self>> {
        const WRONG: &str = "the parameters of its ZFP filter are wrong";
        if filters.first().is_none_or(|filter| filter.id != FILTER_ZFP) {
            return Ok(None);
        }
        let words = filters.remove(0).cd_values;
        let bytes: Vec<u8> = words
            .iter()
            .skip(1)
            .flat_map(|word| word.to_le_bytes())
            .collect();
        let header = Decoder::new(&bytes).or_damaged(WRONG)?.header().clone();
        let mut shape = chunk_shape.to_vec();
        shape.retain(|&length| length > 1);
        let fits = header.shape() == shape && stream::scalar(data_type)? == header.scalar();
        ensure!(fits, Damaged, "{WRONG}");
        Ok(Some(Self {
            header,
            data_type,
            shape,
            later: FilterPipeline { filters },
        }))
    }

    /// A bit of `skipped_filters` is set for each filter that this chunk did not go through.
    pub(super) fn decode(&self, stored: &[u8], skipped_filters: u32) -> Result<Array> {
        /// No stream is so many times as large as its values, with so many bytes more.
        const MAX_GROWTH: usize = 64;
        let mut values = Array::zeros(self.data_type, &self.shape)?;
        let size = values.bytes().len();
        let limit = MAX_GROWTH.saturating_mul(size + 1);
        let bytes =
            reverse_filters_masked_bounded(&self.later, stored, skipped_filters >> 1, limit);
        let bytes = bytes.or_damaged("a chunk cannot be read")?;
        if skipped_filters & 1 == 0 {
            let decoder = Decoder::headerless(&bytes, 0, self.header.clone());
            stream::decode_with(decoder, &mut values.view_mut())?;
        } else {
            ensure!(
                bytes.len() == size,
                Damaged,
                "a chunk has {} bytes instead of {size}",
                bytes.len()
            );
            values.bytes_mut().copy_from_slice(&bytes);
        }
        Ok(values)
    }
}
