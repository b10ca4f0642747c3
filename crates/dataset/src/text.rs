//! Text as a field.
//!
//! A field holds only numbers, so text is the codes of its characters. Each string lies along the
//! field's last axis, and zeros fill the rest of its row.

use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{Result, ensure};

use crate::field::Field;

/// The axis of the characters is named by its length, as in `characters_12`.
const DIM_PREFIX: &str = "characters_";
/// Strings are padded to the longest, so one very long one could take all memory.
const MAX_PADDED_BYTES: usize = 1 << 30;

/// What kind of text a field's numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Text {
    /// Single bytes, as NetCDF's `char` and NumPy's `S1`. All its axes are the user's own.
    Characters,
    /// Strings of bytes, as NumPy's `S`.
    Bytes,
    /// Strings of Unicode's code points, as NumPy's `U`.
    Unicode,
}

impl Text {
    /// The type of the codes.
    pub fn data_type(self) -> DataType {
        match self {
            Self::Characters | Self::Bytes => DataType::U8,
            Self::Unicode => DataType::U32,
        }
    }

    /// Whether its field has one more axis than the user sees.
    pub fn has_axis(self) -> bool {
        self != Self::Characters
    }

    /// The name of that axis.
    pub fn dim_name(width: usize) -> String {
        format!("{DIM_PREFIX}{width}")
    }

    /// The codes of `strings`, which lie in C order in an array of this `shape`.
    pub fn codes_of(strings: &[String], shape: &[usize]) -> Result<Array> {
        let longest = strings.iter().map(|text| text.chars().count()).max();
        let width = longest.unwrap_or(0).max(1);
        let mut codes = Self::Unicode.empty_rows(shape, width)?;
        for (row, text) in codes.values_mut::<u32>().chunks_mut(width).zip(strings) {
            for (code, character) in row.iter_mut().zip(text.chars()) {
                *code = character.into();
            }
        }
        Ok(codes)
    }

    /// An array of empty strings, each with room for `width` codes.
    pub fn empty_rows(self, shape: &[usize], width: usize) -> Result<Array> {
        let shape = [shape, &[width]].concat();
        let size = shape
            .iter()
            .copied()
            .fold(self.data_type().size(), usize::saturating_mul);
        ensure!(
            size <= MAX_PADDED_BYTES,
            Unsupported,
            "its strings, each as long as the longest, are above the limit of 1 GiB"
        );
        Array::zeros(self.data_type(), &shape)
    }
}

/// Text.
impl Field {
    /// Marks its values as the codes of `text`, and names the axis of their characters.
    pub fn as_text(mut self, text: Text) -> Self {
        self.meaning.text = Some(text);
        let mut dims = self.dims().to_vec();
        if let (Some(dim), Some(&width)) = (dims.last_mut(), self.shape().last())
            && text.has_axis()
        {
            *dim = Text::dim_name(width);
        }
        self.with_dims(dims)
    }

    /// The kind of text that it holds, unless its codes have been converted or have lost their axis.
    pub fn text(&self) -> Option<Text> {
        let text = self.meaning.text?;
        let ends_in_characters = self
            .dims()
            .last()
            .is_some_and(|dim| dim.starts_with(DIM_PREFIX));
        let is_whole =
            text.data_type() == self.data_type() && (ends_in_characters || !text.has_axis());
        is_whole.then_some(text)
    }

    /// NumPy's name for the type of its text, such as `S1` or `U12`.
    pub fn text_type(&self) -> Option<String> {
        let letter = if self.text()? == Text::Unicode {
            'U'
        } else {
            'S'
        };
        Some(format!("{letter}{}", self.text_width()))
    }

    /// Its strings with room for `width` codes each, which is no fewer than they have.
    pub fn widened(&self, width: usize) -> Result<Self> {
        let Some(text) = self.text().filter(|text| text.has_axis()) else {
            return Ok(self.clone());
        };
        let shape = [&self.shape()[..self.outer_rank()], &[width]].concat();
        let zero = vec![0; self.data_type().size()];
        Ok(self.clone().padded(&shape, zero)?.as_text(text))
    }

    /// How many codes each string has room for.
    pub fn text_width(&self) -> usize {
        self.shape().get(self.outer_rank()).copied().unwrap_or(1)
    }

    /// How many of its axes are the user's own, which is all but that of a string's characters.
    pub fn outer_rank(&self) -> usize {
        self.shape().len() - usize::from(self.text().is_some_and(Text::has_axis))
    }

    /// The strings in `codes`, which are whole rows of this field. Bytes are taken for UTF-8.
    pub fn strings_in(&self, codes: &Array) -> Vec<String> {
        let width = self.text_width().max(1);
        let mut strings: Vec<String> = if self.data_type() == DataType::U32 {
            let character =
                |&code: &u32| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
            let rows = codes.values::<u32>().chunks(width);
            rows.map(|row| row.iter().map(character).collect())
                .collect()
        } else {
            let rows = codes.bytes().chunks(width);
            rows.map(|row| String::from_utf8_lossy(row).into_owned())
                .collect()
        };
        for text in &mut strings {
            text.truncate(text.trim_end_matches('\0').len());
        }
        strings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_come_back_from_their_codes_while_those_keep_their_axis() {
        let strings = ["", "Åbo", "北極"].map(String::from);
        let codes = Text::codes_of(&strings, &[3]).unwrap();
        let field = Field::from_array("site", codes).as_text(Text::Unicode);
        assert_eq!(field.dims(), ["dim_0", "characters_3"]);
        assert_eq!(field.strings_in(&field.read_all().unwrap()), strings);
        assert_eq!(field.slab(1).unwrap().text(), Some(Text::Unicode));
        assert_eq!(field.select(&":,0".parse().unwrap()).unwrap().text(), None);
    }
}
