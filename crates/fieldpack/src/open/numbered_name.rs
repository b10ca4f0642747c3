//! Takes the numbers out of a path, so that `step2` can be put before `step10`.

use std::path::Path;

/// A path, as the numbers in it and the text around them.
pub(crate) struct NumberedName {
    /// The path with a NUL, which no path has, in place of each number.
    pub text: String,
    pub(super) numbers: Vec<f64>,
}

impl NumberedName {
    pub(crate) fn of(path: &Path) -> Self {
        // Going through the components drops a slash at the end.
        let path = path.components().as_path().to_string_lossy();
        let mut text = String::new();
        let mut numbers = Vec::new();
        let mut rest = &*path;
        while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
            let end = start + number_length(&rest[start..]);
            text.push_str(&rest[..start]);
            text.push('\0');
            numbers.push(rest[start..end].parse().unwrap_or(0.0));
            rest = &rest[end..];
        }
        text.push_str(rest);
        Self { text, numbers }
    }
}

/// The length of the number that `text` begins with. A time such as 0.25 is one number.
fn number_length(text: &str) -> usize {
    let whole_digits = leading_digits(text);
    let after_point = text[whole_digits..].strip_prefix('.');
    match after_point.map_or(0, leading_digits) {
        0 => whole_digits,
        decimals => whole_digits + ".".len() + decimals,
    }
}

fn leading_digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_joins_digits_but_not_an_extension() {
        let name = NumberedName::of(Path::new("run07/t0.25_12.h5/"));
        assert_eq!(name.text, "run\0/t\0_\0.h\0");
        assert_eq!(name.numbers, [7.0, 0.25, 12.0, 5.0]);
    }
}
