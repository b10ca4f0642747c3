//! The options that say how inputs are opened.

use fieldpack_array::DataType;
use fieldpack_runtime::Result;

use super::{
    Declaration, Options, Value,
    ValueKind::{Integer, Integers, Order, Text},
};
use crate::{OpenOptions, options::Raw};

const INPUT: &str = "Input";

impl Options for OpenOptions {
    const DECLARED: &[Declaration<Self>] = &[
        Declaration::new("input-dtype", Text, "TYPE", |options, value| {
            raw_layout(options).data_type = value.parse()?;
            Ok(())
        })
        .help("Reads the input as bare numbers of this type, such as float32")
        .requiring("input-shape")
        .under(INPUT),
        Declaration::new("input-shape", Integers, "N,N,...", |options, value| {
            raw_layout(options).shape = value.integers()?;
            Ok(())
        })
        .help("The shape of those numbers")
        .requiring("input-dtype")
        .under(INPUT),
        Declaration::new("input-order", Order, "ORDER", |options, value| {
            raw_layout(options).order = Some(value.parse()?);
            Ok(())
        })
        .help("Their order: C, F, or the axes from slowest to fastest [default: C, but F in records]")
        .requiring("input-dtype")
        .under(INPUT),
        Declaration::new("input-endian", Text, "ENDIAN", |options, value| {
            raw_layout(options).endian = value.parse()?;
            Ok(())
        })
        .help("Their byte order: little or big [default: little]")
        .requiring("input-dtype")
        .under(INPUT),
        Declaration::new("input-offset", Integer, "BYTES", |options, value| {
            raw_layout(options).offset = value.integer()?;
            Ok(())
        })
        .help("Skips so many bytes before them, in the file or in their record")
        .requiring("input-dtype")
        .under(INPUT),
        Declaration::new("input-record", Integer, "N", |options, value| {
            raw_layout(options).record = Some(value.integer()?);
            Ok(())
        })
        .help("Reads them from a sequential unformatted Fortran file, from this record on, counted from 0")
        .requiring("input-dtype")
        .under(INPUT),
        Declaration::<Self>::new("input-name", Text, "NAME", |options, value| {
            if value.text.split('/').any(str::is_empty) {
                return Err(value.refusal("a name"));
            }
            options.name = Some(value.text.into());
            Ok(())
        })
        .help("The name of the array of bare numbers or of a .npy file [default: data]")
        .under(INPUT),
        Declaration::new("sparsity", Text, "[POPULATION=]VALUE", add_sparsity)
            .help(
                "The minValue that a VLSV file's distributions were compressed with, if its \
                 configuration does not say",
            )
            .repeating()
            .under(INPUT),
        Declaration::<Self>::new("tensor-order", Text, "ORDER", |options, value| {
            options.tensor_order = Some(value.parse()?);
            Ok(())
        })
        .help(
            "The order of a VLSV file's pressure tensor, if nothing in it says: yz,xz,xy up to \
             Vlasiator 5.3.1, and then xy,xz,yz",
        )
        .under(INPUT),
    ];
}

/// The layout that the `input-` options fill in. Its type and shape are both required, so those
/// that it begins with never survive.
fn raw_layout(options: &mut OpenOptions) -> &mut Raw {
    options
        .raw
        .get_or_insert_with(|| Raw::new(DataType::U8, &[]))
}

fn add_sparsity(options: &mut OpenOptions, value: Value) -> Result<()> {
    let (population, threshold) = match value.text.rsplit_once('=') {
        Some((population, threshold)) => (Some(population.to_owned()), threshold),
        None => (None, value.text),
    };
    match threshold.parse::<f64>() {
        Ok(threshold) if threshold > 0.0 && threshold.is_finite() => {
            options.sparsity.push((population, threshold));
            Ok(())
        }
        _ => Err(value.refusal("a positive number")),
    }
}
