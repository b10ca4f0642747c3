//! Streams a field into an array's shards.
//!
//! Threads each read a *strip* of whole chunks and encode it. The strips are appended in a fixed
//! order, so the store does not depend on the threads, and memory holds only a few of them.

use fieldpack_array::{Array, Region, View, tile_shape};
use fieldpack_model::{Context, Field, Result, Tiling, ensure, parallel};
use serde::{Deserialize, Serialize};

use super::{
    Codec, Destination, Journal, Upload, WriteOptions,
    chunk::{ChunkEncoder, ChunkFormat},
};
use crate::{
    ArrayMetadata, Bound, Errors, Fidelity, Record,
    codec::Chain,
    metadata::{Keys, encode_fill_attribute},
    record::Manifest,
    shard::{ShardIndex, Sharding},
    store,
};

const SHARD_BYTES: usize = 64 << 20;
const STRIP_BYTES: usize = 1 << 20;
const MOST_CHUNKS_IN_A_SHARD: usize = 1 << 16;

/// What was written of one shard.
#[derive(Default, Serialize, Deserialize)]
struct Written {
    objects: Manifest,
    bytes: u64,
    errors: Errors,
}

/// An array that is being written, whole or one step of its time axis after another.
pub struct ArrayWriter {
    path: String,
    metadata: ArrayMetadata,
    /// Shapes with the array's rank. Without shards, one is still the unit that is resumed.
    shard: Vec<usize>,
    strip: Vec<usize>,
    codec: Codec,
    stacked_blocks: bool,
    written: Written,
    record: Record,
    source: Option<Record>,
}

/// The chunks of a strip, back to back.
struct Encoded {
    bytes: Vec<u8>,
    /// Each chunk's place in the array's grid of chunks, and its length.
    chunks: Vec<(Vec<usize>, usize)>,
    errors: Errors,
    read: u64,
}

/// Gives values of one step the time axis that their chunk has.
pub(super) fn with_time_axis<'a>(values: View<'a>, chain: &Chain) -> View<'a> {
    if values.layout().shape.len() < chain.shape.len() {
        values.map(|layout| layout.repeated(0, 1))
    } else {
        values
    }
}

impl ArrayWriter {
    /// An array of `shape` in chunks of `chunk`, described and typed as `field` is.
    ///
    /// If `field` has one axis fewer, it is one step of a leading time axis. The codec is chosen on
    /// its values, which are held to `fidelity`. A dimension called `block` stacks blocks that
    /// have nothing to do with each other.
    pub fn new(
        path: &str,
        shape: &[usize],
        chunk: &[usize],
        (field, fidelity): (&Field, &Fidelity),
        options: &WriteOptions,
        journal: &Journal,
    ) -> Result<Self> {
        ensure!(store::is_plain_path(path), Usage, "{path:?} cannot be a path in a store");
        let (data_type, timed) = (field.data_type(), shape.len() - field.shape().len());
        let fill = if data_type.is_float() && options.sub_byte.is_none() {
            data_type.float_bytes(f64::NAN)
        } else {
            field
                .integer_fill()
                .filter(|_| options.sub_byte.is_none())
                .unwrap_or_else(|| vec![0; data_type.size()])
        };
        let dims = ["time"][..timed].iter().copied().chain(field.dims().iter().map(String::as_str));
        let (shard, strip) = partition(field, shape, chunk);
        let mut metadata = ArrayMetadata {
            shape: shape.to_vec(),
            dims: dims.map(|dim| Some(dim.into())).collect(),
            attrs: field.attrs.clone(),
            fill,
            keys: Keys { prefixed: true, separator: '/' },
            sharding: (!options.no_shards && !shape.is_empty())
                .then(|| Sharding::new(shard.clone())),
            chain: options.chain(Codec::None, data_type, chunk, fidelity)?,
        }
        .checked()?;
        let stacked_blocks = field.shape().len() == 4 && field.dims()[0] == "block";
        let format = ChunkFormat {
            chain: &metadata.chain,
            fill: &metadata.fill,
            markers: &fidelity.markers,
            stacked_blocks,
        };
        let codec: String = journal.once(&format!("codec {path}"), || {
            Ok(options.choose(field, format, fidelity)?.name().into())
        })?;
        let codec = codec.parse()?;
        metadata.chain = options.chain(codec, data_type, chunk, fidelity)?;

        let source = Record::of(&field.attrs)?.filter(|source| !source.is_lossless());
        let record = Record { bound: fidelity.bound.to_string(), ..Record::default() };
        Ok(Self {
            path: path.into(),
            metadata,
            shard,
            strip,
            codec,
            stacked_blocks,
            written: Written::default(),
            record,
            source,
        })
    }

    /// The codec that was chosen.
    pub fn codec(&self) -> Codec {
        self.codec
    }

    /// Writes `field` as the whole array or as one `step`. It may be shorter than the array.
    pub fn write(
        &mut self,
        step: Option<usize>,
        (field, fidelity): (&Field, &Fidelity),
        (destination, journal): (&dyn Destination, &Journal),
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        let covered: Region = step
            .map(|step| step..step + 1)
            .into_iter()
            .chain(Region::whole(field.shape()).ranges())
            .collect();
        let fits = field.data_type() == self.metadata.data_type()
            && covered.is_within(&self.metadata.shape);
        ensure!(
            fits,
            Damaged,
            "{field:?} does not fit an array of {} {:?}",
            self.metadata.data_type(),
            self.metadata.shape
        );
        for (place, strips) in self.shards(field, &covered)? {
            let write =
                || self.write_shard(&place, &strips, (field, fidelity), destination, progress);
            let Written { objects, bytes, errors } =
                journal.once(&format!("shard {} {place:?}", self.path), write)?;
            objects.places().for_each(|object| self.written.objects.add(object));
            (self.written.bytes, self.written.errors) =
                (self.written.bytes + bytes, self.written.errors.max(errors));
        }
        let record = &mut self.record;
        record.abs_bound =
            record.abs_bound.into_iter().chain(fidelity.largest_absolute()).reduce(f64::max);
        record.markers.extend(&fidelity.markers);
        record.markers.sort_by(f64::total_cmp);
        record.markers.dedup();
        Ok(())
    }

    /// The place of each shard that has values, with its strips.
    fn shards(
        &mut self,
        field: &Field,
        covered: &Region,
    ) -> Result<Vec<(Vec<usize>, Vec<Region>)>> {
        let timed = covered.shape.len() - field.shape().len();
        let Some(occupied) = field.occupied(&self.strip[timed..])? else {
            let strips = |place: Vec<usize>| {
                let part = Region::cell(&place, &self.shard).intersect(covered);
                (
                    place,
                    Region::whole(&part.shape)
                        .tiles(&self.strip)
                        .map(|strip| strip.moved_by(&part.start))
                        .collect(),
                )
            };
            return Ok(covered.cells(&self.shard).indices().map(strips).collect());
        };
        self.metadata.attrs.insert(store::SPARSE.into(), "true".into());
        let mut shards = std::collections::BTreeMap::<_, Vec<_>>::new();
        for cell in occupied {
            let strip = Region::cell(&[&covered.start[..timed], &cell].concat(), &self.strip)
                .intersect(covered);
            shards.entry(strip.cells(&self.shard).start).or_default().push(strip);
        }
        Ok(shards.into_iter().collect())
    }

    fn encode_strip(
        &self,
        strip: &Region,
        (field, fidelity): (&Field, &Fidelity),
        memory: &mut (Array, ChunkEncoder),
    ) -> Result<Encoded> {
        let ((values, encoder), chain) = (memory, &self.metadata.chain);
        field.read_reusing(
            &strip.ranges().skip(strip.shape.len() - field.shape().len()).collect(),
            values,
        )?;
        let format = ChunkFormat {
            chain,
            fill: &self.metadata.fill,
            markers: &fidelity.markers,
            stacked_blocks: self.stacked_blocks,
        };
        let (read, values) = (values.bytes().len(), with_time_axis(values.view(), chain));
        let mut encoded = Encoded {
            bytes: Vec::with_capacity(read / 2),
            chunks: Vec::new(),
            errors: Errors::default(),
            read: read as u64,
        };
        for index in strip.cells(&chain.shape).indices() {
            let (part, start) =
                (Region::cell(&index, &chain.shape).intersect(strip), encoded.bytes.len());
            let limit = fidelity
                .limit(field.component_axis().map_or(0..1, |_| part.range(index.len() - 1)));
            let errors = encoder.encode(
                format,
                &values.region(&part.relative_to(strip)),
                limit,
                &mut encoded.bytes,
            );
            encoded.errors = encoded.errors.max(errors.about(&field.name)?);
            encoded.chunks.push((index, encoded.bytes.len() - start));
        }
        Ok(encoded)
    }

    fn write_shard(
        &self,
        place: &[usize],
        strips: &[Region],
        source: (&Field, &Fidelity),
        destination: &dyn Destination,
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<Written> {
        let (metadata, prefix, mut written) =
            (&self.metadata, store::prefix(&self.path), Written::default());
        let (chunk_shape, objects) = (metadata.chunk_shape(), metadata.objects());
        let mut shard: Option<(&Sharding, ShardIndex, Box<dyn Upload>)> = None;
        if let Some(sharding) = &metadata.sharding {
            shard = Some((
                sharding,
                sharding.empty_index(chunk_shape),
                destination.create(&metadata.keys.key(&prefix, place))?,
            ));
            written.objects.add(objects.position_of(place));
        }
        parallel::pipeline(
            strips.iter(),
            |strip, memory| {
                let encoded = self.encode_strip(strip, source, memory)?;
                let mut rest = &encoded.bytes[..];
                for (index, length) in encoded.chunks.iter().filter(|_| metadata.sharding.is_none())
                {
                    destination.put(
                        &metadata.keys.key(&prefix, index),
                        rest.split_off(..*length).unwrap_or_default(),
                    )?;
                }
                Ok(encoded)
            },
            |Encoded { bytes, chunks, errors, read }| {
                for (index, length) in chunks {
                    match &mut shard {
                        Some((sharding, entries, _)) => {
                            entries.set(sharding.slot(chunk_shape, &index), written.bytes, length);
                        }
                        None => written.objects.add(objects.position_of(&index)),
                    }
                    written.bytes += length as u64;
                }
                written.errors = written.errors.max(errors);
                shard.iter_mut().try_for_each(|(_, _, upload)| upload.append(&bytes))?;
                progress(read)
            },
        )?;
        if let Some((_, entries, mut upload)) = shard {
            let index = entries.encode();
            written.bytes += index.len() as u64;
            upload.append(&index)?;
            upload.finish()?;
        }
        Ok(written)
    }

    /// The array's path and metadata, and the record that is among its attributes.
    pub fn finish(self) -> Result<(String, ArrayMetadata, Record)> {
        let Self { path, mut metadata, written, mut record, source, .. } = self;
        (record.max_error, record.stored_bytes) = (written.errors.absolute, written.bytes);
        if let Bound::RelValue(amount) = record.setting()? {
            (record.rel_bound, record.max_rel_error) =
                (Some(amount), Some(written.errors.relative));
        }
        let record = source.iter().fold(record, Record::after);
        record.write_to(&mut metadata.attrs);
        let (list, data_type) =
            (written.objects.sorted().to_text(&metadata.objects().shape), metadata.data_type());
        metadata.attrs.insert(Manifest::ATTRIBUTE.into(), list.into());
        encode_fill_attribute(&mut metadata.attrs, data_type);
        Ok((path, metadata, record))
    }
}

/// The shapes of a shard and of a strip. Both grow along the source's fastest axes first, so that
/// reads are long, and neither spans steps.
fn partition(field: &Field, shape: &[usize], chunk: &[usize]) -> (Vec<usize>, Vec<usize>) {
    let timed = shape.len() - field.shape().len();
    let (shape, chunk, size) = (&shape[timed..], &chunk[timed..], field.data_type().size());
    let Tiling { granule, axes } = field.tiling();
    // A strip holds all components, and whole granules of the source if memory allows.
    let least = |axis: usize| {
        if Some(axis) == field.component_axis() {
            shape[axis]
        } else {
            granule[axis].min(shape[axis])
        }
    };
    let wanted: Vec<usize> = (0..shape.len()).map(|axis| least(axis).max(1)).collect();
    let most = (SHARD_BYTES / size).min(
        chunk.iter().fold(MOST_CHUNKS_IN_A_SHARD, |most, &length| most.saturating_mul(length)),
    );
    let smallest = tile_shape(chunk, &wanted, &axes, most);
    let shard = tile_shape(&smallest, shape, &axes, most);
    let strip = if field.is_sparse() {
        smallest
    } else {
        tile_shape(&smallest, &shard, &axes, STRIP_BYTES / size)
    };
    ([&[1][..timed], &shard].concat(), [&[1][..timed], &strip].concat())
}
