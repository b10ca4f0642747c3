//! A texture as a DDS file, with what restores its values beside it.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{NewFile, Result};
use fieldpack_texture::{SamplingOptions, Texture};

/// `NAME.dds` and `NAME.dds.json`, on their way to being written.
pub struct DdsFiles([NewFile; 2]);

impl DdsFiles {
    /// Checks both names, before any long work.
    pub fn begin(path: &Path, inputs: &[PathBuf], overwrite: bool) -> Result<Self> {
        let beside = path.with_added_extension("json");
        Ok(Self([
            NewFile::begin(path, inputs, overwrite)?,
            NewFile::begin(&beside, inputs, overwrite)?,
        ]))
    }

    /// Writes them, and returns the description that is in the second.
    pub fn finish(self, texture: &Texture) -> Result<serde_json::Value> {
        let sampling = SamplingOptions::default().checked(&texture.description.plan)?;
        let description = texture.description.to_json(&sampling);
        self.0[0].write(|file| texture.write_dds(file))?;
        self.0[1].write(|file| Ok(writeln!(file, "{description:#}")?))?;
        self.0
            .into_iter()
            .try_for_each(NewFile::finish)
            .map(|()| description)
    }
}
