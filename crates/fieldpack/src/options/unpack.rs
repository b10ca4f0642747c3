//! The options of `unpack`.

use super::{
    Declaration, Options,
    ValueKind::{Integer, Order, Region, Text},
};
use crate::UnpackOptions;

impl Options for UnpackOptions {
    const DECLARED: &[Declaration<Self>] = &[
        Declaration::<Self>::new("var", Text, "NAME", |options, value| {
            options.variables.push(value.text.into());
            Ok(())
        })
        .help("Writes only this variable, derived quantity or vdf/POPULATION")
        .repeating()
        .in_python("variables"),
        Declaration::<Self>::new("skip", Text, "NAME", |options, value| {
            options.skip.push(value.text.into());
            Ok(())
        })
        .help("Leaves this variable out")
        .repeating(),
        Declaration::<Self>::new("step", Integer, "N", |options, value| {
            options.step = Some(value.integer()?);
            Ok(())
        })
        .help("Writes only this step, counted from 0, or from the end if it is negative"),
        Declaration::<Self>::new("region", Region, "REGION", |options, value| {
            options.region = Some(value.parse()?);
            Ok(())
        })
        .help("Writes only this part, as in 0:64,:,10 or lat=10:20 or x=-10RE:20RE"),
        Declaration::<Self>::new("level", Integer, "L", |options, value| {
            options.level = Some(value.integer()?);
            Ok(())
        })
        .help("The level on whose grid a refined variable is written [default: the finest permitted]"),
        Declaration::<Self>::new("order", Order, "ORDER", |options, value| {
            options.order = value.parse()?;
            Ok(())
        })
        .help("The order of a .npy or .raw file: C or F [default: C]"),
        Declaration::<Self>::flag("stored", |options, _| {
            options.stored = true;
            Ok(())
        })
        .help("Writes the values as they are stored, without scale_factor, add_offset and _Unsigned applied"),
        Declaration::<Self>::flag("overwrite", |options, _| {
            options.overwrite = true;
            Ok(())
        })
        .help("Replaces a file at the output, once the new one is whole"),
        Declaration::<Self>::new("threads", Integer, "N", |options, value| {
            options.threads = Some(value.thread_count()?);
            Ok(())
        })
        .help("The most threads to use [default: the cores allowed]"),
    ];
}
