//! Regions of a stored array.
//!
//! A read is first a plan: which bytes of which objects hold which chunks. Then threads share out
//! the destination, fetch neighbouring chunks together, and decode each straight to its place.

mod forward;

use std::{
    num::NonZero,
    ops::Range,
    sync::{Arc, OnceLock},
};

use fieldpack_array::{Layout, Region, ViewMut};
use fieldpack_model::{
    Context, Receiver, Result, Source, Sparse, Tiling, ensure, get_or_try_init, parallel,
};

use crate::{
    ArrayMetadata, ByteRange, Storage, codec::Scratch, record::Manifest, shard::ShardIndex, store,
};

/// The most bytes that are fetched at once, unless one chunk has more.
const LONGEST_FETCH: u64 = 8 << 20;
/// Fewer decoded bytes than this are not worth another thread.
const WORTH_A_THREAD: usize = 1 << 20;

pub(crate) struct StoredArray {
    pub storage: Arc<dyn Storage>,
    /// What its keys begin with.
    pub prefix: String,
    pub metadata: ArrayMetadata,
    /// For our own stores.
    pub manifest: Option<Manifest>,
    pub confirmed: OnceLock<()>,
}

/// One chunk of a plan.
struct ChunkRead {
    /// Its place in the array's grid of chunks.
    index: Vec<usize>,
    key: Arc<str>,
    /// Whether its object was written, and so must be there.
    expected: bool,
    bytes: Bytes,
}

#[derive(Clone, PartialEq)]
enum Bytes {
    Absent,
    Whole,
    Span(Range<u64>),
}

impl StoredArray {
    fn name(&self, key: &str) -> String {
        format!("{}/{key}", self.storage)
    }

    /// JSON has no checksum, but our stores have an array's metadata twice.
    fn confirm(&self) -> Result<()> {
        let compare = || {
            let key = format!("{}zarr.json", self.prefix);
            let own = store::read_json(&*self.storage, &key)?;
            let own = own
                .map(|node| crate::metadata::v3::parse_array(&node))
                .transpose()
                .about(self.name(&key))?;
            let same = own.is_some_and(|own| {
                ArrayMetadata { attrs: self.metadata.attrs.clone(), ..own } == self.metadata
            });
            ensure!(
                same,
                Damaged,
                "{}: it is missing, or differs from the store's consolidated metadata",
                self.name(&key)
            );
            Ok(())
        };
        if self.manifest.is_some() {
            get_or_try_init(&self.confirmed, compare).copied()
        } else {
            Ok(())
        }
    }

    fn fetch(
        &self,
        key: &str,
        expected: bool,
        range: &ByteRange,
        buffer: &mut Vec<u8>,
    ) -> Result<bool> {
        let exists = self.storage.read(key, range, buffer)?;
        ensure!(exists || !expected, Damaged, "{}: it was written, but is missing", self.name(key));
        Ok(exists)
    }

    /// The chunks of `region` that the object at `place` holds.
    fn plan_object(
        &self,
        place: &[usize],
        region: &Region,
        buffer: &mut Vec<u8>,
    ) -> Result<Vec<ChunkRead>> {
        let (metadata, chunk_shape) = (&self.metadata, self.metadata.chunk_shape());
        let key: Arc<str> = metadata.keys.key(&self.prefix, place).into();
        let mut expected = self
            .manifest
            .as_ref()
            .is_some_and(|list| list.contains(metadata.objects().position_of(place)));
        let mut shard: Option<ShardIndex> = None;
        if let Some(sharding) = &metadata.sharding
            && self.fetch(&key, expected, &sharding.index_bytes(chunk_shape), buffer)?
        {
            (shard, expected) = (Some(sharding.decode_index(buffer).about(self.name(&key))?), true);
        }
        let limit = metadata.chain.size_limit();
        let chunk = |index: Vec<usize>| {
            let bytes = match (&metadata.sharding, &shard) {
                (None, _) => Bytes::Whole,
                (_, None) => Bytes::Absent,
                (Some(sharding), Some(shard)) => shard
                    .get(sharding.slot(chunk_shape, &index), limit)?
                    .map_or(Bytes::Absent, Bytes::Span),
            };
            Ok(ChunkRead { index, key: key.clone(), expected, bytes })
        };
        let chunks =
            Region::cell(place, metadata.object_shape()).intersect(region).cells(chunk_shape);
        chunks.indices().map(chunk).collect::<Result<_>>().about(self.name(&key))
    }

    /// Fetches `chunks`, neighbours together, and gives `take` each with its bytes if it has any.
    fn visit(
        &self,
        chunks: &mut [ChunkRead],
        buffer: &mut Vec<u8>,
        mut take: impl FnMut(&Region, Option<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        let chain = &self.metadata.chain;
        let span = |chunk: &ChunkRead| {
            if let Bytes::Span(span) = &chunk.bytes { span.clone() } else { 0..0 }
        };
        chunks.sort_by(|a, b| (&a.key, span(a).start).cmp(&(&b.key, span(b).start)));
        let mut rest = &*chunks;
        while let [first, others @ ..] = rest {
            let mut fetched = span(first);
            let is_near = |next: &&ChunkRead| {
                let near = matches!((&first.bytes, &next.bytes), (Bytes::Span(_), Bytes::Span(_)))
                    && next.key == first.key
                    && span(next).start <= fetched.end + self.storage.bridged_gap()
                    && span(next).end - fetched.start <= LONGEST_FETCH;
                fetched.end = fetched.end.max(if near { span(next).end } else { 0 });
                near
            };
            let together;
            (together, rest) = rest.split_at(1 + others.iter().take_while(is_near).count());
            let exists = match first.bytes {
                Bytes::Absent => false,
                Bytes::Whole => self.fetch(
                    &first.key,
                    first.expected,
                    &ByteRange::All(chain.size_limit() as u64),
                    buffer,
                )?,
                Bytes::Span(_) => {
                    self.fetch(&first.key, true, &ByteRange::Span(fetched.clone()), buffer)?
                }
            };
            for chunk in together {
                let encoded = exists.then(|| match &chunk.bytes {
                    Bytes::Span(span) => {
                        &buffer[(span.start - fetched.start) as usize
                            ..(span.end - fetched.start) as usize]
                    }
                    _ => &buffer[..],
                });
                take(&Region::cell(&chunk.index, &chain.shape), encoded).map_err(|cause| {
                    cause
                        .about(format_args!("chunk {:?}", chunk.index))
                        .about(self.name(&chunk.key))
                })?;
            }
        }
        Ok(())
    }

    /// Fills the parts of `output`, which is `region`, that `chunks` cover.
    fn execute(
        &self,
        chunks: &mut [ChunkRead],
        region: &Region,
        output: &mut ViewMut,
        (buffer, scratch): &mut (Vec<u8>, Scratch),
    ) -> Result<()> {
        self.visit(chunks, buffer, |whole, encoded| {
            let part = whole.intersect(region);
            let mut output = output.region(&part.relative_to(region));
            let Some(encoded) = encoded else {
                output.fill(&self.metadata.fill);
                return Ok(());
            };
            self.metadata.chain.decode(encoded, &part.relative_to(whole), &mut output, scratch)
        })
    }

    fn plan(&self, region: &Region, is_slow: bool) -> Result<Vec<ChunkRead>> {
        let mut plan = Vec::new();
        let places = region.cells(self.metadata.object_shape()).indices();
        parallel::with_threads(Some(NonZero::<usize>::MIN).filter(|_| !is_slow), || {
            let object =
                |place: Vec<usize>, buffer: &mut _| self.plan_object(&place, region, buffer);
            parallel::pipeline(places, object, |chunks| {
                plan.extend(chunks);
                Ok(())
            })
        })?;
        Ok(plan)
    }

    /// Does `work` on as many threads as suit the storage, telling it whether that is slow.
    fn with_requests(&self, work: impl FnOnce(bool) -> Result<()>) -> Result<()> {
        let requests = self.storage.concurrency().filter(|_| parallel::threads() > 1);
        let read = || parallel::with_threads(requests, || work(requests.is_some()));
        let outcome = self.confirm().and_then(|()| read());
        self.storage.expect_unchanged().and(outcome)
    }

    fn read_planned(&self, region: &Region, output: &mut ViewMut, is_slow: bool) -> Result<()> {
        let (chunk_shape, mut plan) = (self.metadata.chunk_shape(), self.plan(region, is_slow)?);
        let decoded =
            plan.len() * chunk_shape.iter().product::<usize>() * self.metadata.data_type().size();
        let Some(axis) = output.separable_axis().filter(|_| is_slow || decoded >= WORTH_A_THREAD)
        else {
            return self.execute(&mut plan, region, output, &mut Default::default());
        };
        plan.sort_by_key(|chunk| chunk.index[axis]);
        let (mut rest, mut slabs) = (output.map(|layout| layout), Vec::new());
        for chunks in plan.chunk_by_mut(|a, b| a.index[axis] == b.index[axis]) {
            let rows = Region::cell(&chunks[0].index, chunk_shape).intersect(region).range(axis);
            slabs.push((
                chunks,
                rest.split_off(axis, rows.len()),
                region.clone().with_range(axis, rows),
            ));
        }
        parallel::for_each(slabs.into_iter(), |(chunks, mut output, slab), memory| {
            self.execute(chunks, &slab, &mut output, memory)
        })
    }
}

impl Source for StoredArray {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.with_requests(|is_slow| self.read_planned(region, output, is_slow))
    }

    fn forward(&self, region: &Region, place: &Layout, to: &mut dyn Receiver) -> Result<bool> {
        if !self.metadata.chain.is_bare_zfp() {
            return Ok(false);
        }
        self.with_requests(|is_slow| {
            self.forward_planned(self.plan(region, is_slow)?, region, place, to)
        })
        .map(|()| true)
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(Tiling {
            granule: self.metadata.chunk_shape().to_vec(),
            axes: self.metadata.chain.axes.clone(),
        })
    }

    fn as_sparse(&self) -> Option<&dyn Sparse> {
        (self.manifest.is_some() && self.metadata.attrs.contains_key(store::SPARSE)).then_some(self)
    }
}

impl Sparse for StoredArray {
    fn occupied(&self, within: &Region, tile: &[usize]) -> Result<Vec<Vec<usize>>> {
        let metadata = &self.metadata;
        self.confirm()?;
        let (whole, mut tiles, mut buffer) =
            (Region::whole(&metadata.shape), Vec::new(), Vec::new());
        let places = self
            .manifest
            .iter()
            .flat_map(Manifest::places)
            .map(|place| metadata.objects().index_at(place));
        for place in places.filter(|place| {
            !Region::cell(place, metadata.object_shape()).intersect(within).is_empty()
        }) {
            let chunks = self.plan_object(&place, within, &mut buffer)?;
            for chunk in chunks.iter().filter(|chunk| chunk.bytes != Bytes::Absent) {
                tiles.extend(
                    Region::cell(&chunk.index, metadata.chunk_shape())
                        .intersect(&whole)
                        .cells(tile)
                        .indices(),
                );
            }
        }
        tiles.sort_unstable();
        tiles.dedup();
        Ok(tiles)
    }
}
