//! A texture as a DDS file, with a JSON file beside it that says how to restore its values.

use std::io::Write;

use fieldpack_runtime::{NewFile, OutputRequest, Result};
use fieldpack_texture::{SamplingOptions, Texture, TextureInfo};
use serde_json::json;

/// `NAME.dds` and `NAME.dds.json`, on their way to being written. Dropping them leaves nothing.
pub struct DdsFiles {
    texels: NewFile,
    info: NewFile,
}

impl DdsFiles {
    /// Checks both names, so that a wrong one is found before any long work.
    pub fn begin(output: OutputRequest) -> Result<Self> {
        let info_output = OutputRequest {
            path: &output.path.with_added_extension("json"),
            ..output
        };
        Ok(Self {
            texels: NewFile::begin(output)?,
            info: NewFile::begin(info_output)?,
        })
    }

    /// Writes both files, and returns what the second holds. Neither gets its name until both are
    /// whole.
    pub fn finish(self, texture: &Texture) -> Result<TextureInfo> {
        let sampling = SamplingOptions::default().checked(&texture.description.plan)?;
        let info = texture.description.info(&sampling);
        self.texels.write(|file| texture.write_dds(file))?;
        self.info
            .write(|file| Ok(writeln!(file, "{:#}", json!(info))?))?;
        self.texels.finish()?;
        self.info.finish()?;
        Ok(info)
    }
}
