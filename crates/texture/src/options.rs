//! What a user asks of a texture.

use crate::format::ViewFormat;

/// What to make of a field.
#[derive(Clone, Debug, Default)]
pub struct TextureOptions {
    /// Without a format, `budget` and `max_error` choose one. Without those too, it is float.
    pub format: Option<ViewFormat>,
    /// The largest size in bytes. Alone, it chooses the most faithful format that fits.
    pub budget: Option<usize>,
    /// The largest error, in the field's units. It chooses the smallest format that keeps it.
    pub max_error: Option<f64>,
    /// Stores the logarithm. Values that are not positive then count as missing.
    pub log: bool,
    /// Adds levels of half the size, down to one texel.
    pub mipmaps: bool,
    /// Makes the last of the texture's axes count layers, which are not filtered across.
    pub layered: bool,
}
