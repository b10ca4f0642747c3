//! What an input format must provide.

use std::{path::Path, sync::Arc};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{InputFile, Result};

/// A file format that opens as a [`Dataset`].
///
/// A format that needs options from the user holds them in its own fields. This example reads its
/// values at once, to be short. A real format reads them only when asked, through a `DenseFile` as
/// [`raw`](crate::raw) does, or through a `Source` of its own.
///
/// ```
/// use std::sync::Arc;
///
/// use fieldpack_array::Array;
/// use fieldpack_dataset::{Dataset, Field};
/// use fieldpack_formats::{Candidate, Format, LONE_ARRAY};
/// use fieldpack_runtime::{InputFile, Result};
///
/// /// The letters `BYTES`, and then one value in each byte.
/// struct Bytes;
///
/// impl Format for Bytes {
///     fn name(&self) -> &'static str {
///         "bytes"
///     }
///
///     fn recognises(&self, candidate: &Candidate) -> bool {
///         candidate.first_bytes().starts_with(b"BYTES")
///     }
///
///     fn open(&self, file: &Arc<InputFile>) -> Result<Dataset> {
///         let values = file.read_vec(5, file.size().saturating_sub(5))?;
///         let field = Field::from_array(LONE_ARRAY, Array::vector(&values));
///         // Attributes by the CF conventions give the field its `Meaning`.
///         let field = field.with_attr("valid_max", 100);
///         Ok(Dataset::of(file.to_string(), self.name(), field))
///     }
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("three");
/// std::fs::write(&path, b"BYTES\x01\x02\x03")?;
/// let file = Arc::new(InputFile::open(&path)?);
/// assert!(Bytes.recognises(&Candidate::read(&file)?));
/// let values = Bytes.open(&file)?.field("data")?.read_all()?;
/// assert_eq!(values.values::<u8>(), [1, 2, 3]);
/// # Ok::<(), fieldpack_runtime::Error>(())
/// ```
pub trait Format {
    /// The name that users see, in [`Dataset::format`] and in errors.
    fn name(&self) -> &'static str;

    /// Whether the file is meant to be in this format.
    ///
    /// A damaged file should be recognised too, so that [`Format::open`] can say what is wrong.
    fn recognises(&self, candidate: &Candidate) -> bool;

    /// Reads the file's headers. Its values should be read only when a field is asked for them.
    ///
    /// A variable that cannot be read goes into [`Dataset::unreadable`], so that the others stay
    /// usable. No content of the file may cause a panic.
    fn open(&self, file: &Arc<InputFile>) -> Result<Dataset>;
}

/// A file whose format is not known yet. Its first bytes are read once for all formats.
pub struct Candidate<'a> {
    file: &'a InputFile,
    first_bytes: Vec<u8>,
}

impl<'a> Candidate<'a> {
    /// The length of [`Candidate::first_bytes`], unless the file is shorter.
    pub const FIRST_BYTES: u64 = 16;

    /// Reads the first bytes of `file`.
    pub fn read(file: &'a InputFile) -> Result<Self> {
        let first_bytes = file.read_vec(0, file.size().min(Self::FIRST_BYTES))?;
        Ok(Self { file, first_bytes })
    }

    /// The start of the file, where most formats have a magic number.
    pub fn first_bytes(&self) -> &[u8] {
        &self.first_bytes
    }

    /// Whether the file's name ends in a dot and `extension`, in upper or lower case.
    pub fn has_extension(&self, extension: &str) -> bool {
        has_extension(self.file.path(), extension)
    }

    /// The file itself, for a format whose signature is further in.
    pub fn file(&self) -> &InputFile {
        self.file
    }
}

/// Whether `path` ends in a dot and `extension`, in upper or lower case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}
