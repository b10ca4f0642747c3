//! Blosc's own compressor, `blosclz`, which is only read.
//!
//! A stream is a row of commands. A command's first byte has a count in its three high bits. A
//! count of 0 means literal bytes, and the five low bits are their number less one. Any other count
//! means a *match*, which is a copy of earlier output, and the low bits begin its distance.

const COUNT_SHIFT: u8 = 5;
const LOW_BITS: u8 = (1 << COUNT_SHIFT) - 1;
/// A match is so much longer than its count.
const LENGTH_BIAS: usize = 2;
/// The count after which bytes follow that add to the length.
const LONG_MATCH: u8 = 7;
/// The distance after which two bytes follow that add to it.
const FAR_MATCH: usize = 8192;

struct Match {
    length: usize,
    /// How far before the end of the output it begins.
    distance: usize,
}

/// Returns the number of bytes decoded, or `None` if the stream is damaged.
pub(super) fn decompress(mut stream: &[u8], output: &mut [u8]) -> Option<usize> {
    let mut end = 0;
    while let Some(&command) = stream.split_off_first() {
        let low_bits = usize::from(command & LOW_BITS);
        // The first command is always for literals, and its count holds a version.
        let count = if end == 0 { 0 } else { command >> COUNT_SHIFT };
        if count == 0 {
            let literals = stream.split_off(..=low_bits)?;
            output
                .get_mut(end..end + literals.len())?
                .copy_from_slice(literals);
            end += literals.len();
            continue;
        }

        let Match { length, distance } = read_match(&mut stream, count, low_bits)?;
        let start = end.checked_sub(distance)?;
        let match_end = end + length;
        if match_end > output.len() {
            return None;
        }
        // A match may overlap its own output. It then repeats, and each copy can be twice the last.
        while end < match_end {
            let copied = (end - start).min(match_end - end);
            output.copy_within(start..start + copied, end);
            end += copied;
        }
    }
    Some(end)
}

/// Takes the rest of a match's command off the front of `stream`.
fn read_match(stream: &mut &[u8], count: u8, low_bits: usize) -> Option<Match> {
    let mut next_byte = || stream.split_off_first().map(|&byte| usize::from(byte));
    let mut length = usize::from(count) + LENGTH_BIAS;
    let mut goes_on = count == LONG_MATCH;
    while goes_on {
        let more = next_byte()?;
        length += more;
        goes_on = more == usize::from(u8::MAX);
    }
    let mut distance = (low_bits << 8) + next_byte()? + 1;
    if distance == FAR_MATCH {
        distance += next_byte()? << 8;
        distance += next_byte()?;
    }
    Some(Match { length, distance })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_match_repeats_the_literals_before_it() {
        // Two literals, and a match of 7 + 2 + 255 + 4 bytes from two bytes back.
        let stream = [1, b'a', b'b', LONG_MATCH << COUNT_SHIFT, 255, 4, 1];
        let mut output = [0; 270];
        assert_eq!(decompress(&stream, &mut output), Some(270));
        assert_eq!(output[..], b"ab".repeat(135));

        assert_eq!(decompress(&stream, &mut [0; 269]), None);
        assert_eq!(decompress(&stream[..6], &mut output), None);
    }

    #[test]
    fn a_match_from_before_the_start_is_damage() {
        assert_eq!(
            decompress(&[0, b'a', 1 << COUNT_SHIFT, 1], &mut [0; 9]),
            None
        );
    }
}
