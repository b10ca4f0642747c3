//! Encodes the strips of an array. Any thread may encode any strip, in any order.

use fieldpack_array::{Array, Region, View};
use fieldpack_bound::Fidelity;
use fieldpack_dataset::Field;
use fieldpack_runtime::{Context, Result, ensure};

use super::{
    ArrayLayout, Destination, Findings, WriteOptions, Written,
    chunk::{ChunkEncoder, ChunkFormat},
};
use crate::{
    ArrayMetadata, Notes,
    codec::Chain,
    manifest::{Digest, Manifest},
    metadata::{Keys, written_fill},
    shard::Sharding,
    store,
};

/// An array that is being written, whole or by steps.
pub struct ArrayWriter {
    pub(super) layout: ArrayLayout,
    /// Its shape is that of one step until it is finished.
    pub(super) metadata: ArrayMetadata,
}

/// The part of one shard that one step has.
pub struct Shard {
    /// Its index in the array's grid of shards.
    pub place: Vec<usize>,
    /// In the order in which they are to be stored.
    pub strips: Vec<Region>,
}

/// The chunks of a strip.
pub struct EncodedStrip {
    /// The size of the values that they hold.
    pub raw_bytes: u64,
    /// The chunks, back to back.
    pub(super) bytes: Vec<u8>,
    pub(super) chunks: Vec<EncodedChunk>,
    pub(super) findings: Findings,
    /// The digest of its chunks, if they are in no shard.
    pub(super) loose_chunks: Digest,
}

pub(super) struct EncodedChunk {
    /// Its index in the array's grid of chunks.
    pub index: Vec<usize>,
    pub length: usize,
    /// A hash of its bytes, if another step of its shard may have the same.
    pub digest: Option<u128>,
}

/// One thread's memory for encoding.
#[derive(Default)]
pub struct Scratch {
    values: Array,
    turned: Array,
    encoder: ChunkEncoder,
}

impl ArrayWriter {
    /// An array that is described and typed as `field` is, which is all of it or any one step.
    pub fn new(layout: ArrayLayout, field: &Field, options: &WriteOptions) -> Result<Self> {
        let path = &layout.path;
        ensure!(
            store::is_plain_path(path),
            Usage,
            "{path:?} cannot be a path in a store"
        );
        let data_type = field.data_type();
        let fill = match options.sub_byte {
            Some(_) => vec![0; data_type.size()],
            None => written_fill(field),
        };
        let mut shape = field.shape().to_vec();
        let mut dims: Vec<_> = field.dims().iter().cloned().map(Some).collect();
        if layout.is_timed {
            shape.insert(0, 1);
            dims.insert(0, Some("time".into()));
        }
        let is_sharded = !options.no_shards && !shape.is_empty();
        let metadata = ArrayMetadata {
            shape,
            dims,
            attrs: field.attrs().clone(),
            notes: Notes::default(),
            fill,
            keys: Keys {
                prefixed: true,
                separator: '.',
            },
            sharding: is_sharded.then(|| Sharding::new(layout.shard.clone())),
            chain: options.chain(layout.encoding, data_type, &layout)?,
        };
        Ok(Self {
            metadata: metadata.checked()?,
            layout,
        })
    }

    /// Its path in the store.
    pub fn path(&self) -> &str {
        &self.layout.path
    }

    /// The name of its codec, as `--codec` has it.
    pub fn codec_name(&self) -> &'static str {
        self.layout.encoding.codec().name()
    }

    /// How many steps each shard spans.
    pub fn steps_in_shard(&self) -> usize {
        if self.layout.is_timed {
            self.layout.shard[0]
        } else {
            1
        }
    }

    /// About how many shards, or chunks without shards, it has with so many steps.
    pub fn object_count(&self, step_count: usize) -> u64 {
        let rounds = if self.layout.is_timed {
            step_count.div_ceil(self.metadata.object_shape()[0])
        } else {
            1
        };
        (self.metadata.objects().len() as u64).saturating_mul(rounds as u64)
    }

    /// The shards that `field` goes to as the given step. Only its first axis may change by step.
    pub fn shards(&self, step: usize, field: &Field) -> Result<impl Iterator<Item = Shard>> {
        let time = self.layout.is_timed.then_some(step..step + 1);
        let step_shape = &self.metadata.shape[usize::from(self.layout.is_timed)..];
        let data_type = self.metadata.data_type();
        ensure!(
            field.data_type() == data_type && field.shape().get(1..) == step_shape.get(1..),
            Damaged,
            "{field:?} does not fit an array of {data_type} {step_shape:?}"
        );
        let covered: Region = time
            .into_iter()
            .chain(Region::whole(field.shape()).ranges())
            .collect();
        let mut granule = field.tiling().granule;
        if self.layout.is_timed {
            granule.insert(0, 1);
        }
        let places = covered.cells_by_granule(&self.layout.shard, &granule);
        let shard = move |place: Vec<usize>| {
            let part = Region::cell(&place, &self.layout.shard).intersect(&covered);
            let strips = Region::whole(&part.shape).tiles(&self.layout.strip);
            Shard {
                strips: strips.map(|strip| strip.moved_by(&part.start)).collect(),
                place,
            }
        };
        Ok(places.map(shard))
    }

    /// A box of the array from `field`, which is its step. It is read into `buffer` if need be.
    pub(super) fn read<'a>(
        &self,
        region: &Region,
        field: &'a Field,
        buffer: &'a mut Array,
    ) -> Result<View<'a>> {
        let is_timed = self.layout.is_timed;
        let in_step: Region = region.ranges().skip(usize::from(is_timed)).collect();
        let values = if let Some(values) = field.view(&in_step) {
            values
        } else {
            field.read_reusing(&in_step, buffer)?;
            buffer.view()
        };
        Ok(values.map(|layout| {
            if is_timed {
                layout.repeated(0, 1)
            } else {
                layout
            }
        }))
    }

    /// How the chunk at `region` of the array is to be encoded with `chain`.
    pub(super) fn format<'a>(
        &'a self,
        chain: &'a Chain,
        region: &Region,
        field: &Field,
        fidelity: &'a Fidelity,
    ) -> ChunkFormat<'a> {
        let components = field
            .component_axis()
            .map_or(0..1, |_| region.range(chain.shape.len() - 1));
        ChunkFormat {
            chain,
            fill: &self.metadata.fill,
            content: self.layout.content,
            limit: fidelity.limit(components),
            fidelity,
        }
    }

    /// Reads and encodes one of the strips that [`ArrayWriter::shards`] gave for `field`. Without
    /// shards, its chunks go to `destination` at once.
    pub fn encode(
        &self,
        strip: &Region,
        field: &Field,
        fidelity: &Fidelity,
        destination: &dyn Destination,
        scratch: &mut Scratch,
    ) -> Result<EncodedStrip> {
        let chain = &self.metadata.chain;
        let mut values = self.read(strip, field, &mut scratch.values)?;
        // Interleaved components are turned all together, or each chunk would pass over all of them.
        let last_axis = strip.shape.len().saturating_sub(1);
        if field.components() > 1
            && values.layout().strides[last_axis] == 1
            && chain.shape[last_axis] == 1
        {
            let mut axes = chain.axes.clone();
            axes.sort_by_key(|&axis| axis != last_axis);
            scratch.turned.reuse(chain.data_type, &strip.shape, &axes)?;
            scratch.turned.view_mut().copy_from(&values);
            values = scratch.turned.view();
        }
        let raw_bytes = strip.len() * chain.data_type.size();
        let mut bytes = Vec::with_capacity(raw_bytes / 2);
        let mut chunks = Vec::new();
        let mut findings = Findings::default();
        let mut loose_chunks = Digest::default();
        for index in strip.cells(&chain.shape).indices() {
            let part = Region::cell(&index, &chain.shape).intersect(strip);
            let format = self.format(chain, &part, field, fidelity);
            let values = values.region(&part.relative_to(strip));
            let start = bytes.len();
            scratch
                .encoder
                .encode(format, &values, &mut bytes, &mut findings)
                .about(&field.name)?;

            let encoded = &bytes[start..];
            if self.metadata.sharding.is_none() {
                let key = self.key(&index);
                destination.put(&key, encoded)?;
                loose_chunks.add(Digest::of_chunk(&key, encoded));
            }
            let may_repeat = self.steps_in_shard() > 1;
            let digest = may_repeat.then(|| twox_hash::XxHash3_128::oneshot(encoded));
            chunks.push(EncodedChunk {
                index,
                length: encoded.len(),
                digest,
            });
        }
        Ok(EncodedStrip {
            raw_bytes: raw_bytes as u64,
            bytes,
            chunks,
            findings,
            loose_chunks,
        })
    }

    /// The key of a shard, or without shards of a chunk.
    pub(super) fn key(&self, place: &[usize]) -> String {
        self.metadata
            .keys
            .key(&store::prefix(&self.layout.path), place)
    }

    /// The metadata of the whole array. `rows` has the length of each step's first axis.
    pub fn metadata(&self, rows: &[usize], written: &Written, notes: Notes) -> ArrayMetadata {
        let mut metadata = self.metadata.clone();
        let is_timed = self.layout.is_timed;
        if is_timed {
            metadata.shape[0] = rows.len();
            if let Some(length) = metadata.shape.get_mut(1) {
                *length = rows.iter().copied().max().unwrap_or(0);
            }
        }

        let objects = metadata.objects();
        let object_shape = metadata.object_shape();
        let mut manifest = Manifest::default();
        for (position, place) in objects.clone().indices().enumerate() {
            // Steps that are shorter than the array leave objects at its end unwritten.
            let is_written = match place[..] {
                [time, row, ..] if is_timed => {
                    let steps = rows.iter().skip(time * object_shape[0]);
                    steps
                        .take(object_shape[0])
                        .any(|&rows| rows > row * object_shape[1])
                }
                _ => true,
            };
            if is_written {
                manifest.add(position);
            }
        }
        let mut shards = written.shards.clone();
        shards.sort_by(|(a, _), (b, _)| a.cmp(b));
        manifest.digests = match metadata.sharding {
            Some(_) => shards.into_iter().map(|(_, digest)| digest).collect(),
            None => vec![written.loose_chunks],
        };
        metadata.notes = notes;
        manifest.put(&mut metadata.notes, &objects.shape);
        metadata
    }
}
