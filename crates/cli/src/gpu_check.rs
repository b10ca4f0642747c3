//! `fieldpack gpu-check`.

mod codec;
mod speed;
mod textures;

use std::path::PathBuf;

use clap::Args;
use fieldpack::{
    Array, Bound, Context, DataType, Dataset, Field, PackOptions, Region, Result,
    cuda::{CudaStream, DeviceArray, Gpu, Queue},
    ensure, silent,
};
use tempfile::TempDir;

use crate::show;

/// Checks a GPU's results against the CPU's, and then measures its speed
#[derive(Args)]
#[command(after_help = "Example:\n  fieldpack gpu-check --field turbulence.npy")]
pub(crate) struct GpuCheck {
    /// The GPU's number
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
    /// The random cases for each type, rank and mode
    #[arg(long, value_name = "N", default_value_t = 24)]
    cases: u64,
    /// The size of the large input. The GPU needs about three times that
    #[arg(long, value_name = "MIB", default_value_t = 4352)]
    large: usize,
    /// The side of the cube that is timed
    #[arg(long, value_name = "N", default_value_t = 512, value_parser = clap::value_parser!(u16).range(4..))]
    side: u16,
    /// A 3D field to mirror into that cube [default: synthetic waves]
    #[arg(long, value_name = "INPUT")]
    field: Option<PathBuf>,
}

impl GpuCheck {
    pub(crate) fn run(self) -> Result<()> {
        let gpu = Gpu::open(Some(self.device))?;
        let queue = &mut gpu.queue(CudaStream::default())?;
        show::print(&format!("GPU {}: {}", gpu.ordinal(), gpu.name()))?;
        let streams = codec::matrix(queue, self.cases)?;
        show::print(&format!(
            "ok: {streams} streams of every type, rank and mode equal the CPU's"
        ))?;
        codec::large(queue, self.large).about("the large input")?;
        show::print(&format!("ok: an input of {} MiB", self.large))?;
        store(queue).about("the store")?;
        show::print("ok: regions of a store")?;
        let refused = textures::matrix(queue)?;
        show::print(&format!(
            "ok: textures sample as on the CPU, and the driver refused {refused}"
        ))?;
        speed::measure(queue, self.side.into(), self.field.as_deref())
    }
}

/// Smooth, with a little of every scale.
fn waves(shape: &[usize; 3]) -> Result<Array> {
    let [x, y, z] = shape.map(|length| {
        let octaves = |at: usize| {
            (1..7)
                .map(|n| (at as f32 * 0.02 * 2f32.powi(n)).sin() / 2f32.powi(n))
                .sum()
        };
        (0..length).map(octaves).collect::<Vec<f32>>()
    });
    let rows = x.iter().flat_map(|a| y.iter().map(move |b| (a, b)));
    let values: Vec<f32> = rows
        .flat_map(|(a, b)| z.iter().map(move |c| (3.0 * a * b + c).sin() + a * c))
        .collect();
    Ok(Array::of(&values, shape)?)
}

/// The values in a default store, which lasts as long as its folder.
fn stored(values: Array) -> Result<(TempDir, Field)> {
    let folder = tempfile::tempdir()?;
    let (path, source) = (
        folder.path().join("check.zarr"),
        Field::from_array("data", values),
    );
    let options = PackOptions {
        bound: Bound::RelRange(1e-3),
        ..PackOptions::default()
    };
    fieldpack::pack(
        &Dataset::of("the check", "memory", source),
        &path,
        &options,
        &mut silent,
    )?;
    Ok((folder, fieldpack::open(path)?.field("data")?))
}

fn expect_same(what: &str, found: &[u8], expected: &[u8]) -> Result<()> {
    let first = || {
        found
            .iter()
            .zip(expected)
            .take_while(|(a, b)| a == b)
            .count()
    };
    ensure!(
        found == expected,
        Device,
        "mismatch: {what} differs from the CPU's at byte {}",
        first()
    );
    Ok(())
}

fn store(queue: &mut Queue) -> Result<()> {
    let mut values = waves(&[70, 100, 90])?;
    // This makes some chunks reversible.
    values.values_mut::<f32>()[300_000..300_500].fill(f32::NAN);
    let (_folder, field) = stored(values)?;
    for ranges in [
        [0..70, 0..100, 0..90],
        [5..66, 31..34, 1..89],
        [33..34, 0..100, 64..65],
    ] {
        for axes in [[0, 1, 2], [2, 0, 1]] {
            let region: Region = ranges.iter().cloned().collect();
            let output = DeviceArray::new(queue.gpu(), DataType::F32, &region.shape, &axes)?;
            queue.read(&field, &region, &output.view())?;
            expect_same(
                "a region",
                queue.to_host(&output.view())?.bytes(),
                field.read(&region)?.bytes(),
            )?;
        }
    }
    Ok(())
}
