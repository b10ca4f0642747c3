//! The filters of a chain, with the transposes before, between and after them.

use std::{mem, sync::Arc};

use fieldpack_array::{Array, Region, ViewMut};
use fieldpack_runtime::Result;
use serde_json::Value;

use super::apply_leading;
use crate::{
    codec::{
        self,
        interface::{ChunkSpec, Filter, Parser},
        transpose,
    },
    json::Extension,
};

/// Before memory is taken for a chunk of more bytes, its stored bytes must prove to hold one.
const MAX_UNPROVEN_SIZE: usize = 16 << 20;

/// All that comes before a chain's array-to-bytes codec.
#[derive(Clone, Debug)]
pub(super) struct Filters {
    /// In the order of encoding.
    stages: Vec<Stage>,
    /// The chunks as the array-to-bytes codec sees them.
    pub encoded: ChunkSpec,
}

#[derive(Clone, Debug)]
struct Stage {
    filter: Arc<dyn Filter>,
    /// The chunks that the filter is given. It goes through them in their stored order.
    decoded: ChunkSpec,
}

/// One thread's memory for undoing filters.
#[derive(Default)]
pub(super) struct FilterScratch {
    current: Array,
    next: Array,
}

impl Filters {
    pub(super) fn none(spec: &ChunkSpec) -> Self {
        Self {
            stages: Vec::new(),
            encoded: spec.clone(),
        }
    }

    /// Adds a filter that goes through the chunks in this order of `axes`.
    pub(super) fn push(&mut self, filter: Arc<dyn Filter>, axes: &[usize]) {
        self.encoded.axes = axes.to_vec();
        let decoded = self.encoded.clone();
        self.encoded.data_type = filter.encoded_type();
        self.stages.push(Stage { filter, decoded });
    }

    /// Adds a filter before all others, which keeps the type of the chunks of `spec`.
    pub(super) fn push_front(&mut self, filter: Arc<dyn Filter>, spec: &ChunkSpec) {
        debug_assert_eq!(filter.encoded_type(), spec.data_type);
        let decoded = spec.clone();
        self.stages.insert(0, Stage { filter, decoded });
    }

    /// Reads the filters with which `codecs` begins, for chunks of `spec`. Returns the other codecs
    /// too.
    pub(super) fn parse<'a>(
        spec: &ChunkSpec,
        mut codecs: &'a [Value],
    ) -> Result<(Self, &'a [Value])> {
        let mut filters = Self::none(spec);
        while let [first, rest @ ..] = codecs {
            let extension = Extension::of(first);
            let Some(Parser::Filter(parse)) = codec::parser(extension.name) else {
                break;
            };
            let axes = filters.encoded.axes.clone();
            filters.push(parse(extension, &filters.encoded)?, &axes);
            codecs = apply_leading(&mut filters.encoded, rest)?;
        }
        Ok((filters, codecs))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.stages.is_empty()
    }

    /// Each filter's JSON, with the chunks that it is given.
    pub(super) fn stages(&self) -> impl Iterator<Item = (Value, &ChunkSpec)> {
        let stages = self.stages.iter();
        stages.map(|stage| (stage.filter.to_json(), &stage.decoded))
    }

    /// The filters and transposes, as in an array's metadata.
    pub(super) fn to_json(&self) -> Vec<Value> {
        let c_order: Vec<usize> = (0..self.encoded.axes.len()).collect();
        let mut axes = &c_order;
        let mut codecs = Vec::new();
        for stage in &self.stages {
            codecs.extend(transpose::to_json(axes, &stage.decoded.axes));
            codecs.push(stage.filter.to_json());
            axes = &stage.decoded.axes;
        }
        codecs.extend(transpose::to_json(axes, &self.encoded.axes));
        codecs
    }

    /// Fills `output` with `part` of a chunk. `decode_numbers` does that for the filtered chunk.
    pub(super) fn decode(
        &self,
        decode_numbers: &mut dyn FnMut(&Region, &mut ViewMut) -> Result<()>,
        part: &Region,
        output: &mut ViewMut,
        scratch: &mut FilterScratch,
    ) -> Result<()> {
        if self.is_empty() {
            return decode_numbers(part, output);
        }
        let FilterScratch { current, next } = scratch;
        let shape = &self.encoded.shape;
        if self.encoded.byte_size() > MAX_UNPROVEN_SIZE {
            let last: Region = shape.iter().map(|&length| length - 1..length).collect();
            current.reuse(self.encoded.data_type, &last.shape, &self.encoded.axes)?;
            decode_numbers(&last, &mut current.view_mut())?;
        }
        self.encoded.lay_out(current)?;
        decode_numbers(&Region::whole(shape), &mut current.view_mut())?;

        for Stage { filter, decoded } in self.stages.iter().rev() {
            if !current.layout().is_dense_in(&decoded.axes) {
                next.reuse(current.data_type(), shape, &decoded.axes)?;
                next.view_mut().copy_from(&current.view());
                mem::swap(current, next);
            }
            decoded.lay_out(next)?;
            filter.decode(current.bytes(), next.bytes_mut())?;
            mem::swap(current, next);
        }
        output.copy_from(&current.view().region(part));
        Ok(())
    }
}
