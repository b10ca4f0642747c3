//! The options of `verify`.

use super::{
    Declaration, Options,
    ValueKind::{Integer, Region, Text},
};
use crate::VerifyOptions;

impl Options for VerifyOptions {
    const DECLARED: &[Declaration<Self>] = &[
        Declaration::<Self>::new("var", Text, "NAME", |options, value| {
            options.variables.push(value.text.into());
            Ok(())
        })
        .help("Compares only this variable, or vdf/POPULATION")
        .repeating()
        .in_python("variables"),
        Declaration::<Self>::new("skip", Text, "NAME", |options, value| {
            options.skip.push(value.text.into());
            Ok(())
        })
        .help("Lets the store lack this variable")
        .repeating(),
        Declaration::<Self>::new("region", Region, "REGION", |options, value| {
            options.region = Some(value.parse()?);
            Ok(())
        })
        .help("Compares only this part of the source, as pack --region has cut it"),
        Declaration::<Self>::flag("stats", |options, _| {
            options.stats = true;
            Ok(())
        })
        .help("Also gives each variable's RMS error, its bias, and the error of its gradient"),
        Declaration::<Self>::new("threads", Integer, "N", |options, value| {
            options.threads = Some(value.thread_count()?);
            Ok(())
        })
        .help("The most threads to use [default: the cores allowed]"),
    ];
}
