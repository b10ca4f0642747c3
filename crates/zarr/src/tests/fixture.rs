//! A store in memory, and a short way to write one array to it.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex, MutexGuard},
};

use fieldpack_array::{Array, DataType, Element, with_element};
use fieldpack_bound::{Bound, Fidelity};
use fieldpack_dataset::{Attributes, Field};
use fieldpack_runtime::Result;

use crate::{
    ArrayLayout, ArrayNode, ArrayRequest, ArrayWriter, ByteRange, Codec, Content, Destination,
    Notes, Provenance, Scratch, ShardWriter, Storage, Store, Upload, Version, WriteOptions,
    Written, write_metadata,
};

/// Objects by their keys.
#[derive(Default)]
pub(super) struct Memory {
    objects: Mutex<BTreeMap<String, Vec<u8>>>,
}

impl Memory {
    pub(super) fn objects(&self) -> MutexGuard<'_, BTreeMap<String, Vec<u8>>> {
        self.objects.lock().unwrap()
    }

    pub(super) fn get(&self, key: &str) -> Vec<u8> {
        self.objects()[key].clone()
    }

    pub(super) fn set(&self, key: &str, bytes: impl Into<Vec<u8>>) {
        self.objects().insert(key.into(), bytes.into());
    }
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memory")
    }
}

impl Storage for Memory {
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>> {
        let objects = self.objects();
        let Some(bytes) = objects.get(key) else {
            return Ok(None);
        };
        let range = range.within(bytes.len() as u64)?;
        *buffer = bytes[range.start as usize..range.end as usize].to_vec();
        Ok(Some(Version::of(bytes.len() as u64, bytes)))
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let folder_of = |key: &String| {
            let (folder, _) = key.strip_prefix(prefix)?.split_once('/')?;
            Some(folder.to_owned())
        };
        let mut folders: Vec<String> = self.objects().keys().filter_map(folder_of).collect();
        folders.dedup();
        Ok(folders)
    }

    fn bridged_gap(&self) -> u64 {
        100
    }
}

struct MemoryUpload<'a> {
    memory: &'a Memory,
    key: String,
    bytes: Vec<u8>,
}

impl Destination for Memory {
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>> {
        Ok(Box::new(MemoryUpload {
            memory: self,
            key: key.into(),
            bytes: Vec::new(),
        }))
    }
}

impl Upload for MemoryUpload<'_> {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.memory.set(&self.key, self.bytes);
        Ok(())
    }
}

/// An array whose elements, in C order, are the nearest to `value(0)`, `value(1)` and so on.
pub(super) fn array_of(
    data_type: DataType,
    shape: &[usize],
    value: impl FnMut(usize) -> f64,
) -> Array {
    fn fill<T: Element>(elements: &mut [T], mut value: impl FnMut(usize) -> f64) {
        for (position, element) in elements.iter_mut().enumerate() {
            *element = T::from_f64(value(position));
        }
    }
    let mut array = Array::zeros(data_type, shape).unwrap();
    with_element!(data_type, T => fill::<T>(array.values_mut(), value));
    array
}

/// A smooth wave between -100 and 100.
pub(super) fn wave(position: usize) -> f64 {
    100.0 * (position as f64 / 50.0).sin()
}

/// How to write a store with one array, which is called `data`.
#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub options: WriteOptions,
    pub bound: Bound,
    pub chunk: Vec<usize>,
    /// The shape that shards are planned for, if that is not the first step's.
    pub capacity: Option<Vec<usize>>,
}

/// A store that a [`Recipe`] has written.
pub(super) struct Packed {
    pub memory: Arc<Memory>,
    pub written: Written,
    pub codec_name: &'static str,
}

impl Recipe {
    pub(super) fn new(codec: Codec, bound: Bound, chunk: &[usize]) -> Self {
        let options = WriteOptions {
            codec,
            ..WriteOptions::default()
        };
        Self {
            options,
            bound,
            chunk: chunk.to_vec(),
            capacity: None,
        }
    }

    pub(super) fn write(&self, array: &Array) -> Result<Packed> {
        self.write_steps(std::slice::from_ref(array), None)
    }

    /// Writes a series if `max_steps` is given.
    pub(super) fn write_steps(&self, steps: &[Array], max_steps: Option<usize>) -> Result<Packed> {
        let fields: Vec<Field> = steps
            .iter()
            .map(|step| Field::from_array("data", step.clone()))
            .collect();
        let first = &fields[0];
        let fidelity = Fidelity::new(first, self.bound, &[]);
        let layout = ArrayLayout::choose(&ArrayRequest {
            path: "data",
            field: first,
            fidelity: &fidelity,
            content: Content::Grid,
            chunk: self.chunk.clone(),
            large_chunk: None,
            capacity: self.capacity.clone().unwrap_or(first.shape().to_vec()),
            max_steps,
            is_to_grow: false,
            options: &self.options,
        })?;
        let writer = ArrayWriter::new(layout, first, &self.options)?;
        let memory = Arc::new(Memory::default());
        let written = write_chunks(&writer, &fields, &fidelity, &memory)?;

        let rows: Vec<usize> = steps.iter().map(|step| step.shape()[0]).collect();
        let arrays = [ArrayNode {
            path: "data".into(),
            metadata: writer.metadata(&rows, &written, Notes::default()),
        }];
        write_metadata(
            &*memory,
            Attributes::new(),
            &Provenance::default(),
            &[],
            &arrays,
        )?;
        Ok(Packed {
            memory,
            written,
            codec_name: writer.codec_name(),
        })
    }
}

fn write_chunks(
    writer: &ArrayWriter,
    steps: &[Field],
    fidelity: &Fidelity,
    memory: &Memory,
) -> Result<Written> {
    let mut scratch = Scratch::default();
    let mut shard_writers = BTreeMap::new();
    for (step, field) in steps.iter().enumerate() {
        for shard in writer.shards(step, field)? {
            let new = ShardWriter::begin(writer, &shard.place, memory)?;
            let shard_writer = shard_writers.entry(shard.place).or_insert(new);
            for strip in &shard.strips {
                let encoded = writer.encode(strip, field, fidelity, memory, &mut scratch)?;
                shard_writer.append(writer, &encoded)?;
            }
        }
    }
    let mut written = Written::default();
    // Shards may end in any order.
    for shard_writer in shard_writers.into_values().rev() {
        written.merge(&shard_writer.finish()?);
    }
    Ok(written)
}

impl Packed {
    pub(super) fn open(&self) -> Result<Store> {
        Store::open(self.memory.clone())
    }

    pub(super) fn field(&self) -> Result<Field> {
        let store = self.open()?;
        store.field(&store.arrays[0])
    }

    pub(super) fn read(&self) -> Result<Array> {
        self.field()?.read_all()
    }
}
