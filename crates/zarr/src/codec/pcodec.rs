//! `numcodecs.pcodec`: a chunk's numbers in pcodec's standalone format.

use fieldpack_array::{Array, Layout, Region, View, ViewMut, with_element};
use fieldpack_runtime::{Context, Result, ensure};
use pco::{
    ChunkConfig, ModeSpec,
    data_types::Number,
    standalone::{DecompressorItem, FileDecompressor, simple_compress},
};

/// `step` is what most values are multiples of, if that is known.
pub(super) fn encode(chunk: &Array, step: Option<f64>) -> Result<Vec<u8>> {
    let config =
        ChunkConfig::default().with_mode_spec(step.map_or(ModeSpec::Auto, ModeSpec::TryFloatMult));
    with_element!(chunk.data_type(), T => simple_compress::<T>(chunk.values(), &config))
        .or_damaged("pcodec")
}

/// Fills `output` with `part` of a chunk that has this layout.
pub(super) fn decode(
    bytes: &[u8],
    layout: &Layout,
    part: &Region,
    output: &mut ViewMut,
) -> Result<()> {
    let count = layout.len() * layout.data_type.size() / layout.data_type.part_size();
    with_element!(layout.data_type, T => {
        let numbers = numbers::<T>(bytes, count).about("pcodec")?;
        output.copy_from(&View::new(bytemuck::cast_slice(&numbers), layout.region(part)));
    });
    Ok(())
}

/// Memory grows with what the bytes turn out to hold, whatever the metadata claims.
fn numbers<T: Number>(bytes: &[u8], count: usize) -> Result<Vec<T>> {
    let ((file, mut rest), mut numbers) = (
        FileDecompressor::new(bytes).or_damaged("its header")?,
        Vec::new(),
    );
    while let DecompressorItem::Chunk(mut piece) =
        file.chunk_decompressor(rest).or_damaged("a piece")?
    {
        let start = numbers.len();
        ensure!(
            piece.n() <= count - start,
            Damaged,
            "it has more than {count} numbers"
        );
        numbers.resize(start + piece.n(), T::default());
        piece.read(&mut numbers[start..]).or_damaged("a piece")?;
        rest = piece.into_src();
    }
    ensure!(
        numbers.len() == count,
        Damaged,
        "it has {} numbers, not {count}",
        numbers.len()
    );
    Ok(numbers)
}
