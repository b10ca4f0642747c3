//! `fieldpack texture`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{
    Context, DdsFiles, Result,
    texture::{Texture, TextureOptions, ViewFormat},
};
use serde_json::Value;

use crate::{
    input::{Part, Reading},
    show,
};

/// Writes a variable as a DDS texture, with its scale and offset in OUTPUT.json
#[derive(Args)]
#[command(after_help = "Examples:
  fieldpack texture bulk.vlsv rho.dds --var proton/vg_rho --format bc4 --log --mipmaps
  fieldpack texture field.npy field.dds --max-error 0.01
  fieldpack texture --list-formats")]
#[allow(clippy::struct_excessive_bools)]
pub(crate) struct Convert {
    /// A file or a store
    #[arg(required_unless_present = "list_formats")]
    input: Option<PathBuf>,
    /// The .dds file to make
    #[arg(required_unless_present = "list_formats")]
    output: Option<PathBuf>,
    #[command(flatten)]
    part: Part,
    /// CUDA's name, or a short one such as bc4, bc6h-signed or f16x4 [default: by the limits, or float]
    #[arg(long)]
    format: Option<ViewFormat>,
    /// The most bytes. Alone, it chooses the most faithful format that fits
    #[arg(long, value_name = "BYTES")]
    budget: Option<usize>,
    /// The largest error, in the variable's units. It chooses the smallest format that keeps it
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    max_error: Option<f64>,
    /// Stores the logarithm
    #[arg(long)]
    log: bool,
    /// Adds a mip chain
    #[arg(long)]
    mipmaps: bool,
    /// Makes an array of images instead of a volume
    #[arg(long)]
    layered: bool,
    /// Replaces the two files, once the new ones are whole
    #[arg(long)]
    overwrite: bool,
    /// Lists the 35 formats instead
    #[arg(long, conflicts_with = "input")]
    list_formats: bool,
    /// Prints JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

fn list_formats(json: bool) -> Result<()> {
    let formats: Vec<Value> = ViewFormat::all().map(ViewFormat::to_json).collect();
    if json {
        return show::print(&format!("{:#}", Value::from(formats)));
    }
    let keys = [
        "value",
        "name",
        "short_name",
        "channels",
        "element",
        "block_size",
        "block_bytes",
    ];
    let cell = |value: &Value| {
        value
            .as_str()
            .map(String::from)
            .or(value.as_u64().map(|own| own.to_string()))
    };
    show::table(
        keys,
        formats
            .iter()
            .map(|format| keys.map(|key| cell(&format[key]).unwrap_or_default())),
    )
}

impl Convert {
    pub(crate) fn run(self) -> Result<()> {
        let Self {
            format,
            budget,
            max_error,
            log,
            mipmaps,
            layered,
            ..
        } = self;
        let Some((input, output)) = self.input.zip(self.output) else {
            return list_formats(self.json);
        };
        let dataset = self.reading.open(&[input])?;
        if self.overwrite {
            fieldpack::refuse_forgotten_output(&dataset, &output)?;
        }
        let (field, files) = (
            self.part.of(&dataset)?,
            DdsFiles::begin(&output, &dataset.inputs, self.overwrite)?,
        );
        let options = TextureOptions {
            format,
            budget,
            max_error,
            log,
            mipmaps,
            layered,
        };
        let texture = Texture::new(&field, &options).about(&dataset.name)?;
        let (json, own) = (files.finish(&texture)?, &texture.description);
        let ([x, y, z], plan) = (own.plan.extent(0), &own.plan);
        show::print(&if self.json {
            format!("{json:#}")
        } else {
            show::plain(&format!(
                "{}: {} {} of {x} × {y} × {z}, {}, largest error {}, PSNR {:.1} dB",
                output.display(),
                plan.format,
                plan.geometry.name(),
                show::bytes(plan.bytes() as u64),
                show::largest_error(own.max_error, None),
                own.psnr
            ))
        })?;
        if own.missing > 0 {
            let kinds = if log {
                "NaN, infinite, fill or not positive"
            } else {
                "NaN, infinite or fill"
            };
            show::warn(&format!(
                "{} values are {kinds}, and take after their neighbours",
                own.missing
            ))?;
        }
        Ok(())
    }
}
