//! The options that `pack --each` has besides those of `pack`.

use super::{Declaration, Options, ValueKind::Text};
use crate::TreeOptions;

const EACH: &str = "With --each";

impl Options for TreeOptions {
    const DECLARED: &[Declaration<Self>] = &[
        Declaration::<Self>::new("files", Text, "PATTERN", |options, value| {
            options.files.push(value.text.into());
            Ok(())
        })
        .help("Packs only the files whose name, or path in the tree, is like this, such as '*.nc'")
        .repeating()
        .under(EACH),
        Declaration::<Self>::flag("zip", |options, _| {
            options.zip = true;
            Ok(())
        })
        .help("Makes each store one zip file")
        .under(EACH),
    ];
}
