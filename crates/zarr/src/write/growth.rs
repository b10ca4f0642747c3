//! Makes an array longer along its time axis, and never changes a value that it has.
//!
//! A shard that has both old and new steps is written again, with its old chunks as they were. A
//! chunk that has both is a *seam*. A second lossy encoding would add to the errors of its old
//! values, so its new values are rounded to their bound, and all are then encoded exactly. The last
//! chunk is treated alike if it has room left, since rounded values stay small in the next seam.

use std::{collections::BTreeMap, sync::Arc};

use fieldpack_array::{Array, Region, View};
use fieldpack_bound::Limit;
use fieldpack_dataset::Source;
use fieldpack_runtime::Result;

use super::{array::ArrayWriter, chunk::ChunkFormat, written::Findings};
use crate::{array::StoredArray, nodes::ArrayNode, store::Store};

/// How an array that is being written follows what was there before.
#[derive(Clone)]
pub struct Growth {
    /// The time axis, among those of the stored array.
    pub(super) axis: usize,
    /// The first index along that axis which is written now.
    pub(super) start: usize,
    /// What has the indices before that. Without it they are missing.
    pub(super) earlier: Option<Arc<StoredArray>>,
}

impl Growth {
    /// A new array, whose first values are at `start` along its time `axis`.
    pub fn of_new_array(axis: usize, start: usize) -> Self {
        Self {
            axis,
            start,
            earlier: None,
        }
    }

    /// An `array` of `store`, which goes on at its end along `axis`.
    pub fn of_array(store: &Store, array: &ArrayNode, axis: usize) -> Result<Self> {
        Ok(Self {
            axis,
            start: array.metadata.shape[axis],
            earlier: Some(Arc::new(store.stored_array(&array.path, &array.metadata)?)),
        })
    }

    /// The part of `region` that is written now.
    pub(super) fn new_part(&self, region: &Region) -> Region {
        let range = region.range(self.axis);
        let start = range.start.max(self.start);
        region.clone().with_range(self.axis, start..range.end)
    }

    /// Where the first chunk that has any new values begins along the time axis.
    pub(super) fn first_touched(&self, chunk_shape: &[usize]) -> usize {
        self.start - self.start % chunk_shape[self.axis]
    }

    /// Whether the chunk of which `part` is within the array is a seam, or could become one.
    pub(super) fn is_seam(&self, part: &Region, chunk_shape: &[usize]) -> bool {
        part.start[self.axis] < self.start || part.shape[self.axis] < chunk_shape[self.axis]
    }

    /// The old chunks that stay in the shard that covers `shard`, by their indices.
    pub(super) fn kept_chunks(&self, shard: &Region) -> Result<BTreeMap<Vec<usize>, Vec<u8>>> {
        let Some(earlier) = &self.earlier else {
            return Ok(BTreeMap::new());
        };
        let metadata = earlier.metadata();
        let kept_length = self.first_touched(metadata.chunk_shape());
        let kept = Region::whole(&metadata.shape).with_range(self.axis, 0..kept_length);
        let kept = kept.intersect(shard);
        if kept.is_empty() {
            return Ok(BTreeMap::new());
        }
        earlier.encoded_chunks(&kept)
    }
}

impl ArrayWriter {
    /// All values of the seam at `part`, ready to be encoded exactly. `new_values` are those of
    /// its new part, and are rounded as `format` allows.
    pub(super) fn seam_values(
        &self,
        growth: &Growth,
        part: &Region,
        new_values: &View,
        format: ChunkFormat,
        findings: &mut Findings,
    ) -> Result<Array> {
        let mut values = Array::zeros(self.metadata.data_type(), &part.shape)?;
        let new_part = growth.new_part(part);
        let old_range = part.start[growth.axis]..new_part.start[growth.axis];
        let old_part = part.clone().with_range(growth.axis, old_range);
        if !old_part.is_empty() {
            let mut whole = values.view_mut();
            let mut old_values = whole.region(&old_part.relative_to(part));
            match &growth.earlier {
                Some(earlier) => earlier.read(&old_part, &mut old_values)?,
                None => old_values.fill(&self.metadata.fill),
            }
        }
        let rounded = rounded(new_values, format, findings)?;
        let mut whole = values.view_mut();
        whole
            .region(&new_part.relative_to(part))
            .copy_from(&rounded.view());
        Ok(values)
    }
}

fn rounded(values: &View, format: ChunkFormat, findings: &mut Findings) -> Result<Array> {
    let mut values = Array::copy_of(values)?;
    if format.limit == Limit::Exact {
        return Ok(values);
    }
    let mut ordinary = format.fidelity.ordinary.clone();
    if format.fidelity.survey.is_none() {
        let survey = fieldpack_bound::survey(values.data_type(), values.bytes(), &ordinary);
        ordinary.exclude(&survey.markers());
        findings.survey.merge(&survey);
    }
    findings.magnitudes.sample(&values, &ordinary);
    let errors = fieldpack_bound::round(&mut values, format.limit, &ordinary);
    findings.errors = findings.errors.max(errors);
    Ok(values)
}
