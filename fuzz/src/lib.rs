//! What the fuzzers and the mutation tests do with their bytes. An error is a sound answer, and a
//! panic, a hang or a huge allocation is a fault.

#![allow(
    clippy::missing_panics_doc,
    reason = "panics are how faults are reported"
)]

mod mutate;

use std::{fmt, fs, io::Cursor, num::NonZero, path::PathBuf, sync::Arc};

use fieldpack::{
    Dataset, Field, Interpolation, PackOptions, Region, Result, error, silent,
    zfp::{Decoder, Error as ZfpError, Scalar, SimdPath, ViewMut, with_scalar},
};
use fieldpack_zarr::{ByteRange, Storage, Store, Version};
pub use mutate::mutate;
use serde_json::Value;
use tempfile::TempDir;

const FROZEN: &[u8] = include_bytes!("../../tests/frozen/format-1.zip");
const STORES: [&str; 5] = ["plain", "markers", "refined", "vdf", "series"];

thread_local! {
    static SCRATCH: TempDir = {
        let folder = tempfile::tempdir().unwrap();
        zip::ZipArchive::new(Cursor::new(FROZEN)).unwrap().extract(&folder).unwrap();
        for name in STORES {
            let frozen = fieldpack::open(folder.path().join(format!("{name}.zarr"))).unwrap();
            let repacked = folder.path().join(format!("{name}-repacked.zarr"));
            fieldpack::pack(&frozen, repacked, &PackOptions::default(), &mut silent).unwrap();
        }
        folder
    };
}

/// A ZFP stream with a header. Every SIMD path must give the same values, or fail alike.
pub fn zfp(bytes: &[u8]) -> Result<()> {
    fn decode<T: Scalar>(decoder: &Decoder) -> Result<Vec<u8>, ZfpError> {
        let (whole, shape) = (decoder.decode::<T>()?, decoder.header().shape());
        let (last, mut value) = (
            shape.iter().map(|length| length - 1).collect::<Vec<_>>(),
            [whole[0]],
        );
        let (index, one) = (decoder.build_index()?, &[1; 4][..shape.len()]);
        decoder
            .clone()
            .index(&index)
            .decode_region(&last, &mut ViewMut::new(&mut value, one)?)?;
        let whole: &[u8] = bytemuck::cast_slice(&whole);
        assert!(whole.ends_with(bytemuck::cast_slice(&value)));
        Ok(whole.to_vec())
    }
    let failed = |cause: ZfpError| error!(Damaged, "{cause}");
    let decoder = Decoder::new(bytes).map_err(failed)?;
    let paths = SimdPath::ALL.into_iter().filter(|path| path.is_supported());
    let on_path = |(path, threads)| {
        let decoder = decoder.clone().simd(path).threads(threads);
        with_scalar!(decoder.header().scalar(), T => decode::<T>(&decoder)).map_err(failed)
    };
    let outcomes: Vec<_> = paths.zip(1..).map(on_path).collect();
    assert!(
        outcomes
            .iter()
            .all(|own| own.as_ref().ok() == outcomes[0].as_ref().ok())
    );
    outcomes[0].clone().map(drop)
}

/// A Zarr array's metadata, a zero, and then the shard or chunk that stands at every key.
pub fn chunks(bytes: &[u8]) -> Result<()> {
    struct Objects(Vec<u8>);

    impl fmt::Display for Objects {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("memory")
        }
    }

    impl Storage for Objects {
        fn read(
            &self,
            key: &str,
            range: &ByteRange,
            buffer: &mut Vec<u8>,
        ) -> Result<Option<Version>> {
            let object = self
                .0
                .splitn(2, |&byte| byte == 0)
                .nth(usize::from(key != "zarr.json"));
            let Some(object) = object else {
                return Ok(None);
            };
            let range = range.within(object.len() as u64)?;
            object[range.start as usize..range.end as usize].clone_into(buffer);
            Ok(Some(Version::of(object.len() as u64, ())))
        }

        fn folders(&self, _: &str) -> Result<Vec<String>> {
            Ok(Vec::new())
        }

        fn bridged_gap(&self) -> u64 {
            64
        }
    }

    let store = Store::open(Arc::new(Objects(bytes.to_vec())))?;
    let (path, metadata) = store
        .arrays
        .first()
        .ok_or_else(|| error!(Damaged, "no array"))?;
    read_corners(&store.field(path, metadata)?)
}

/// The frozen store of format 1 that a digit chooses, or for a letter the same in today's format.
fn chosen_store(choice: u8) -> PathBuf {
    let name = STORES[usize::from(choice % 16) % STORES.len()];
    let suffix = if choice.is_ascii_alphabetic() {
        "-repacked"
    } else {
        ""
    };
    SCRATCH.with(|folder| folder.path().join(format!("{name}{suffix}.zarr")))
}

/// Inputs for [`store`] in today's format, which is not yet frozen. They must be asked for first.
pub fn current_store_seeds() -> Vec<Vec<u8>> {
    let seed = |letter: u8| {
        let metadata = fs::read(chosen_store(letter).join("zarr.json")).unwrap();
        [vec![letter], metadata].concat()
    };
    (b'a'..).take(STORES.len()).map(seed).collect()
}

/// A byte that chooses a store, and then its root's metadata, from which each node's is taken.
pub fn store(bytes: &[u8]) -> Result<()> {
    let (choice, metadata) = bytes.split_first().unwrap_or((&0, &[]));
    let path = chosen_store(*choice);
    // Without its newline the root counts as edited, and its checksum does not stop the reading.
    fs::write(path.join("zarr.json"), metadata.trim_ascii_end())?;
    let root: Value = serde_json::from_slice(metadata).unwrap_or_default();
    for (node, content) in root["consolidated_metadata"]["metadata"]
        .as_object()
        .into_iter()
        .flatten()
    {
        let file = path.join(format!("./{node}/zarr.json"));
        if !node.contains("..") && file.is_file() {
            fs::write(file, format!("{content}\n"))?;
        }
    }
    let dataset = fieldpack::open(path)?;
    let step = dataset.step(dataset.step_count() - 1)?;
    read_variables(&dataset)
        .and(read_variables(&step))
        .and(read_distributions(&step))
}

/// A VLSV file, for its footer and its meshes.
pub fn vlsv(bytes: &[u8]) -> Result<()> {
    let dataset = open_vlsv(bytes)?;
    read_variables(&dataset)?;
    // Packing takes long, so only some are packed.
    if bytes.iter().fold(0, |sum, byte| sum ^ byte) < 16 {
        let options = PackOptions {
            overwrite: true,
            ..PackOptions::default()
        };
        let output = SCRATCH.with(|folder| folder.path().join("packed.zarr"));
        fieldpack::with_threads(NonZero::new(1), || {
            fieldpack::pack(&dataset, &output, &options, &mut silent)
        })?;
    }
    Ok(())
}

/// A VLSV file, for its distributions.
pub fn vdf(bytes: &[u8]) -> Result<()> {
    read_distributions(&open_vlsv(bytes)?)
}

fn open_vlsv(bytes: &[u8]) -> Result<Dataset> {
    let path = SCRATCH.with(|folder| folder.path().join("fuzzed.vlsv"));
    fs::write(&path, bytes)?;
    fieldpack::open(path)
}

/// Does all of them, whichever fail.
fn each<T>(items: impl IntoIterator<Item = T>, work: impl FnMut(T) -> Result<()>) -> Result<()> {
    items.into_iter().map(work).fold(Ok(()), Result::and)
}

fn read_corners(field: &Field) -> Result<()> {
    let side = if field.shape().len() > 4 { 1 } else { 6 };
    let first: Region = field
        .shape()
        .iter()
        .map(|&length| 0..length.min(side))
        .collect();
    let last: Region = field
        .shape()
        .iter()
        .map(|&length| length.saturating_sub(side)..length)
        .collect();
    each([first, last], |region| field.read(&region).map(drop))
}

fn read_variables(dataset: &Dataset) -> Result<()> {
    fieldpack::describe(dataset)?;
    let derived = dataset
        .derived
        .iter()
        .filter(|field| field.components() > 1);
    each(dataset.fields.iter().chain(derived), |field| {
        if let Ok(grid) = field.grid() {
            let method = if field.is_categorical() {
                Interpolation::Nearest
            } else {
                Interpolation::Linear
            };
            field.at(&fieldpack::line(grid.low, grid.high, 3), method)?;
        }
        read_corners(field)
    })
}

fn read_distributions(dataset: &Dataset) -> Result<()> {
    each(&dataset.populations, |population| {
        population.nearest_cell([0.0; 3])?;
        each(population.cells()?.iter().take(3), |&cell| {
            let vdf = population.vdf(cell)?;
            vdf.moments();
            read_corners(&vdf.field()?)
        })
    })
}
