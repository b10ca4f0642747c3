//! The options of `pack`.

use fieldpack_bound::Bound;
use fieldpack_runtime::{Result, bail};
use fieldpack_zarr::Codec;

use super::{
    ChunkRule, Declaration, Options, Value,
    ValueKind::{Chunks, Integer, NamedBound, Number, Order, Path, Region, Text},
};
use crate::{PackOptions, bounds_file};

const BOUNDS: &str = "Bound (lossless without one)";
const LAYOUT: &str = "Layout";

impl Options for PackOptions {
    const DECLARED: &[Declaration<Self>] = &[
        Declaration::<Self>::new("var", Text, "NAME", |options, value| {
            options.variables.push(value.text.into());
            Ok(())
        })
        .help("Packs only this variable, or vdf/POPULATION. A name may have the wildcards * and ?")
        .repeating()
        .in_python("variables"),
        Declaration::<Self>::new("skip", Text, "NAME", |options, value| {
            options.skip.push(value.text.into());
            Ok(())
        })
        .help("Leaves this variable out")
        .repeating(),
        Declaration::<Self>::new("region", Region, "REGION", |options, value| {
            options.region = Some(value.parse()?);
            Ok(())
        })
        .help(
            "Packs only this part: slices as in 0:64,:,10 or lat=10:20,time=:100, or a box of a \
             mesh as in x=4:12 or x=-10RE:20RE",
        ),
        Declaration::<Self>::flag("overwrite", |options, _| {
            options.overwrite = true;
            Ok(())
        })
        .help("Replaces a Zarr store at the output, once the new one is whole"),
        Declaration::<Self>::flag("append", |options, _| {
            options.append = true;
            Ok(())
        })
        .help("Adds the inputs' steps to the store, under the options that it records, or begins it"),
        Declaration::<Self>::flag("resume", |options, _| {
            options.resume = true;
            Ok(())
        })
        .help("Finishes an interrupted run that had the same inputs and options"),
        Declaration::<Self>::new("threads", Integer, "N", |options, value| {
            options.threads = Some(value.thread_count()?);
            Ok(())
        })
        .help("The most threads to use [default: the cores allowed]"),
        Declaration::new("abs", Number, "E", |options, value| {
            set_bound(options, Bound::Abs(value.number()?))
        })
        .help("|error| ≤ E")
        .one_of("bound")
        .under(BOUNDS),
        Declaration::new("rel-range", Number, "E", |options, value| {
            set_bound(options, Bound::RelRange(value.number()?))
        })
        .help("|error| ≤ E × (max − min), for each component and input file")
        .one_of("bound")
        .under(BOUNDS),
        Declaration::new("rel-value", Number, "E", |options, value| {
            set_bound(options, Bound::RelValue(value.number()?))
        })
        .help("|error| ≤ E × |value|, which keeps zeros and signs")
        .one_of("bound")
        .under(BOUNDS),
        Declaration::<Self>::new("floor", Number, "F", |options, value| {
            set_bound(options, options.bound.with_floor(value.number()?)?)
        })
        .help("With --rel-value: |error| ≤ max(E × |value|, F)")
        .requiring("rel-value")
        .under(BOUNDS),
        Declaration::new("rate", Number, "B", |options, value| {
            set_bound(options, Bound::Rate(value.number()?))
        })
        .help("ZFP's fixed rate in bits a value. No bound is promised")
        .one_of("bound")
        .under(BOUNDS),
        Declaration::new("precision", Integer, "P", |options, value| {
            set_bound(options, Bound::Precision(value.integer()?))
        })
        .help("ZFP's fixed precision in bit planes. No bound is promised")
        .one_of("bound")
        .under(BOUNDS),
        Declaration::new("rel", Number, "E", refuse_ambiguous_bound),
        Declaration::new("bound", NamedBound, "VAR=KIND:AMOUNT", add_named_bound)
            .help(
                "One variable's own bound, such as fg_b=abs:1e-11, vg_rank=lossless or \
 'pr*=rel-value:1e-2,floor:1e-9'",
            )
            .repeating()
            .in_python("bounds")
            .under(BOUNDS),
        Declaration::<Self>::new("bounds", Path, "FILE.toml", |options, value| {
            options.file_bounds = bounds_file::read(value.text)?;
            Ok(())
        })
        .help("A file of variables' own bounds, with lines such as fg_b = \"abs:1e-13\"")
        .in_python("bounds_file")
        .under(BOUNDS),
        Declaration::<Self>::new("fill-value", Number, "VALUE", |options, value| {
            options.fill_values.push(value.number()?);
            Ok(())
        })
        .help("A value that marks missing data, and so is kept exact")
        .repeating()
        .under(BOUNDS),
        Declaration::<Self>::new("codec", Text, "CODEC", |options, value| {
            options.write.codec = value.parse()?;
            Ok(())
        })
        .help("{names} [default: auto]")
        .naming(|| Codec::names().collect())
        .under(LAYOUT),
        Declaration::new("chunks", Chunks, "[VAR:][DIM=]N,...", add_chunk_rule)
            .help(
                "The shape of a chunk, such as 32,32,32 or time=-1,lat=8,lon=8, where -1 is a whole \
                 axis. tas:time=-1 is for one variable [default: 32,32,32 in 3D, 128,128 in 2D, \
                 16384 in 1D; about 64,64,64 for predictive and delta]",
            )
            .repeating()
            .under(LAYOUT),
        Declaration::<Self>::new("order", Order, "ORDER", |options, value| {
            options.write.order = value.parse()?;
            Ok(())
        })
        .help(
            "The order within a chunk: C, F, or the axes from slowest to fastest, such as 2,0,1 \
             [default: C]",
        )
        .under(LAYOUT),
        Declaration::<Self>::new("endian", Text, "ENDIAN", |options, value| {
            options.write.endian = Some(value.parse()?);
            Ok(())
        })
        .help("The byte order, little or big, with --codec {names}")
        .naming(|| Codec::names_with_byte_order().collect())
        .under(LAYOUT),
        Declaration::<Self>::new("store-as", Text, "TYPE", |options, value| {
            options.write.sub_byte = Some(value.parse()?);
            Ok(())
        })
        .help("Stores values exactly as a type of 2, 4 or 6 bits, such as int4")
        .under(LAYOUT),
        Declaration::<Self>::flag("no-shards", |options, _| {
            options.write.no_shards = true;
            Ok(())
        })
        .help("Stores each chunk in a file of its own")
        .under(LAYOUT),
    ];
}

fn set_bound(options: &mut PackOptions, bound: Bound) -> Result<()> {
    options.bound = bound.checked()?;
    Ok(())
}

fn add_named_bound(options: &mut PackOptions, value: Value) -> Result<()> {
    // A variable's name may have `=` in it, and a bound has none.
    let Some((variable, bound)) = value.text.rsplit_once('=') else {
        bail!(Usage, "--bound needs a variable, as in fg_b=abs:1e-11");
    };
    options.bounds.push((variable.into(), bound.parse()?));
    Ok(())
}

fn add_chunk_rule(options: &mut PackOptions, value: Value) -> Result<()> {
    let rule: ChunkRule = value.parse()?;
    let is_first = options.chunks.is_none() && options.chunk_rules.is_empty();
    match rule.as_shape() {
        Some(shape) if is_first => options.chunks = Some(shape),
        _ => options.chunk_rules.push(rule),
    }
    Ok(())
}

/// Other compressors have a `rel`, and disagree on what it means.
fn refuse_ambiguous_bound(_: &mut PackOptions, _: Value) -> Result<()> {
    let explanation = Bound::AMBIGUOUS_REL
        .replace("\"rel\"", "--rel")
        .replace(" rel-", " --rel-");
    bail!(Usage, "{explanation}")
}
