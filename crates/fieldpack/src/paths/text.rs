//! Paths as rows of CSV, and as vlsvrs's snapshots.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{NewFile, Progress, Result};
use fieldpack_trace::{End, Kind, Seed, Trace};

/// The shortest digits that give each number back.
fn joined(numbers: impl IntoIterator<Item = f64>) -> String {
    numbers
        .into_iter()
        .map(|number| format!("{number:?}"))
        .collect::<Vec<_>>()
        .join(",")
}

/// Writes seeds as the tracers read them.
pub fn write_seeds(seeds: &[Seed], file: NewFile) -> Result<()> {
    file.write(|output| {
        writeln!(output, "t,x,y,z,vx,vy,vz")?;
        let row = |seed: &Seed| {
            joined(
                [seed.time.unwrap_or(0.0)]
                    .into_iter()
                    .chain(seed.position)
                    .chain(seed.velocity),
            )
        };
        Ok(seeds
            .iter()
            .try_for_each(|seed| writeln!(output, "{}", row(seed)))?)
    })?;
    file.finish()
}

/// A row for each path in each frame, and one where it ends, which has the reason.
pub(super) fn write_csv(
    trace: &mut Trace,
    output: &Path,
    inputs: &[PathBuf],
    overwrite: bool,
    progress: Progress,
) -> Result<()> {
    let (file, columns, mut written) = (
        NewFile::begin(output, inputs, overwrite)?,
        trace.kind.columns(),
        vec![false; trace.paths.len()],
    );
    file.write(|output| {
        Ok(writeln!(
            output,
            "path,{},reason",
            columns
                .iter()
                .map(|own| own.0)
                .collect::<Vec<_>>()
                .join(",")
        )?)
    })?;
    let frame = |_, at: f64, paths: &[fieldpack_trace::Path]| {
        file.write(|output| {
            for (number, (path, is_over)) in paths.iter().zip(&mut written).enumerate() {
                if !*is_over && (path.at == at || path.end.is_some()) {
                    let row = joined([path.at].into_iter().chain(path.row()).take(columns.len()));
                    writeln!(
                        output,
                        "{number},{row},{}",
                        path.end.map_or("", |end| End::NAMES[end as usize])
                    )?;
                    *is_over = path.end.is_some();
                }
            }
            Ok(())
        })
    };
    trace.run(frame, progress).and_then(|()| file.finish())
}

/// `NAME.0000000.ptr` and so on: the count and the size of a value, and then each column in turn.
/// A path that has ended stays where it was. Guiding centres add a byte that says if each is alive.
pub(super) fn write_ptr(
    trace: &mut Trace,
    output: &Path,
    inputs: &[PathBuf],
    overwrite: bool,
    progress: Progress,
) -> Result<()> {
    let (name, kind) = (
        |index: usize| output.with_extension(format!("{index:07}.ptr")),
        trace.kind,
    );
    (0..trace.frames.len())
        .try_for_each(|index| NewFile::check(&name(index), inputs, overwrite))?;
    let frame = |index, _, paths: &[fieldpack_trace::Path]| {
        let file = NewFile::begin(&name(index), inputs, overwrite)?;
        file.write(|output| {
            output.write_all([paths.len() as u64, 8].map(u64::to_le_bytes).as_flattened())?;
            let values = (0..6).flat_map(|column| paths.iter().map(move |path| path.row()[column]));
            let flags = paths
                .iter()
                .filter(|_| kind == Kind::GuidingCentres)
                .map(|path| u8::from(path.end.is_none_or(|end| end == End::Finished)));
            Ok(output.write_all(
                &values
                    .flat_map(f64::to_le_bytes)
                    .chain(flags)
                    .collect::<Vec<u8>>(),
            )?)
        })?;
        file.finish()
    };
    trace.run(frame, progress)
}
