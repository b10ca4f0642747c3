//! Blosc's own compressor, `blosclz`, which is only read.
//!
//! A stream is a row of commands. A command's first byte has a count in its three high bits, and
//! five low bits. A count of 0 means literal bytes, and any other a copy of earlier output.

/// The count after which bytes follow that add to the length.
const LONG_MATCH: u8 = 7;
/// The distance after which two bytes follow that add to it.
const FAR_MATCH: usize = 8192;

/// Returns the number of bytes decoded, or `None` if the stream is damaged.
pub(super) fn decompress(mut stream: &[u8], output: &mut [u8]) -> Option<usize> {
    let mut end = 0;
    while let Some(&command) = stream.split_off_first() {
        let low_bits = usize::from(command & 0x1f);
        // The first command is always for literals, and its count holds a version.
        let count = if end == 0 { 0 } else { command >> 5 };
        if count == 0 {
            let literals = stream.split_off(..=low_bits)?;
            output
                .get_mut(end..end + literals.len())?
                .copy_from_slice(literals);
            end += literals.len();
            continue;
        }

        let mut next_byte = || stream.split_off_first().map(|&byte| usize::from(byte));
        let mut length = usize::from(count) + 2;
        let mut goes_on = count == LONG_MATCH;
        while goes_on {
            let more = next_byte()?;
            length += more;
            goes_on = more == 255;
        }
        let mut distance = 256 * low_bits + next_byte()? + 1;
        if distance == FAR_MATCH {
            distance += 256 * next_byte()? + next_byte()?;
        }

        let start = end.checked_sub(distance)?;
        let match_end = Some(end + length).filter(|&match_end| match_end <= output.len())?;
        // A match may overlap its own output. It then repeats, and each copy can be twice the last.
        while end < match_end {
            let copied = (end - start).min(match_end - end);
            output.copy_within(start..start + copied, end);
            end += copied;
        }
    }
    Some(end)
}
