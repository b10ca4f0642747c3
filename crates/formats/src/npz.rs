//! NumPy's `.npz`: a zip of `.npy` files.

use std::{
    fs::File,
    io::{self, Read},
    sync::{Arc, Mutex, PoisonError},
};

use fieldpack_array::{Region, ViewMut};
use fieldpack_dataset::{Dataset, DenseFile, Field, Source, Tiling};
use fieldpack_runtime::{Context, InputFile, Result, ensure};
use zip::{CompressionMethod, ZipArchive};

use super::npy;

pub const MAGIC: &[u8] = b"PK";

type Archive = Arc<Mutex<ZipArchive<File>>>;

pub fn open(file: &Arc<InputFile>) -> Result<Dataset> {
    let archive =
        ZipArchive::new(File::open(file.path())?).or_damaged("it is not a whole zip file")?;
    let names = (0..archive.len()).map(|index| {
        archive
            .name_for_index(index)
            .transpose()
            .or_damaged("the zip file is damaged")
    });
    let names: Vec<String> = names
        .map(|name| Ok(name?.unwrap_or_default().into_owned()))
        .collect::<Result<_>>()?;
    let (archive, mut dataset) = (
        Arc::new(Mutex::new(archive)),
        Dataset {
            name: file.to_string(),
            format: "NumPy zip",
            ..Dataset::default()
        },
    );
    for (index, name) in names
        .iter()
        .enumerate()
        .filter(|(_, name)| !name.ends_with('/'))
    {
        let name = name.strip_suffix(".npy").unwrap_or(name);
        match member(file, &archive, index, name).about(name).about(file) {
            Ok(field) => dataset.fields.push(field),
            Err(cause) => {
                dataset.unreadable.insert(name.into(), cause);
            }
        }
    }
    Ok(dataset)
}

fn member(file: &Arc<InputFile>, archive: &Archive, index: usize, name: &str) -> Result<Field> {
    let mut zip = archive.lock().unwrap_or_else(PoisonError::into_inner);
    let (mut entry, mut first) = (
        zip.by_index(index).or_damaged("it cannot be read")?,
        Vec::new(),
    );
    entry
        .by_ref()
        .take(npy::LONGEST_HEADER)
        .read_to_end(&mut first)
        .or_damaged("it cannot be read")?;
    let values = npy::locate(&first, file.clone(), entry.size())?;
    let (data_type, shape) = (values.layout.data_type, values.layout.shape.clone());
    Ok(Field::new(
        name,
        data_type,
        &shape,
        Member {
            archive: archive.clone(),
            index,
            values,
            checked: Mutex::default(),
        },
    ))
}

struct Member {
    archive: Archive,
    index: usize,
    /// With its offset counted from the start of the member.
    values: DenseFile,
    checked: Mutex<Option<DenseFile>>,
}

impl Member {
    /// Reads the member through once, which checks its checksum. One that is compressed cannot be
    /// read from the middle, so it goes to a temporary file on the way.
    fn check(&self) -> Result<DenseFile> {
        let mut archive = self.archive.lock().unwrap_or_else(PoisonError::into_inner);
        let mut entry = archive.by_index(self.index).or_damaged(&self.values.file)?;
        let (size, start) = (
            entry.size(),
            entry
                .data_start()
                .filter(|_| entry.compression() == CompressionMethod::Stored),
        );
        let mut copy = start.is_none().then(tempfile::tempfile).transpose()?;
        let mut limited = entry.by_ref().take(size.saturating_add(1));
        let copied = match &mut copy {
            Some(copy) => io::copy(&mut limited, copy),
            None => io::copy(&mut limited, &mut io::sink()),
        };
        ensure!(
            copied.about(&self.values.file)? == size,
            Damaged,
            "{}: a member does not have its stated size",
            self.values.file
        );
        let file = copy
            .map(|copy| InputFile::of(copy, self.values.file.path()).map(Arc::new))
            .transpose()?;
        Ok(DenseFile {
            file: file.unwrap_or(self.values.file.clone()),
            offset: start.unwrap_or(0) + self.values.offset,
            ..self.values.clone()
        })
    }
}

impl Source for Member {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let values = {
            let mut checked = self.checked.lock().unwrap_or_else(PoisonError::into_inner);
            let values = checked.take().map_or_else(|| self.check(), Ok)?;
            checked.insert(values).clone()
        };
        values.read(region, output)
    }

    fn tiling(&self) -> Option<Tiling> {
        self.values.tiling()
    }
}
