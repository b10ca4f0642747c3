//! ZFP chunks: `numcodecs.zfpy`, and the registered `zfp`
//! (<https://github.com/zarr-developers/zarr-extensions/tree/main/codecs/zfp>).

use fieldpack_array::{
    Array, DataType, Element, Layout, NumberKind, Region, ViewMut,
    stream::{native_scalar, zfp_error},
    with_element,
};
use fieldpack_dataset::Coded;
use fieldpack_runtime::{Context, Result, bail, ensure};
use fieldpack_zfp::{self as zfp, Decoder, Header, Mode, Params, ScalarType, with_scalar};
use serde_json::{Value, json};

use super::{Chain, Serializer};
use crate::metadata::member;

pub(super) fn parse_mode(configuration: &Value) -> Result<Mode> {
    Ok(match configuration["mode"].as_str() {
        Some("reversible") => Mode::Reversible,
        Some("fixed_accuracy") => Mode::Accuracy(member(configuration, "tolerance")?),
        Some("fixed_rate") => Mode::Rate(member(configuration, "rate")?),
        Some("fixed_precision") => Mode::Precision(member(configuration, "precision")?),
        Some("expert") => Mode::Expert(Params {
            min_bits: member(configuration, "minbits")?,
            max_bits: member(configuration, "maxbits")?,
            max_precision: member(configuration, "maxprec")?,
            min_exponent: member(configuration, "minexp")?,
        }),
        _ => bail!(
            Unsupported,
            "the zfp mode {} is not supported",
            configuration["mode"]
        ),
    })
}

pub(super) fn mode_to_json(mode: Mode) -> Value {
    match mode {
        Mode::Reversible => json!({"mode": "reversible"}),
        Mode::Accuracy(tolerance) => json!({"mode": "fixed_accuracy", "tolerance": tolerance}),
        Mode::Rate(rate) => json!({"mode": "fixed_rate", "rate": rate}),
        Mode::Precision(precision) => json!({"mode": "fixed_precision", "precision": precision}),
        Mode::Expert(Params {
            min_bits,
            max_bits,
            max_precision,
            min_exponent,
        }) => {
            json!({"mode": "expert", "minbits": min_bits, "maxbits": max_bits, "maxprec": max_precision, "minexp": min_exponent})
        }
    }
}

/// The type that a stream holds for this one.
fn promoted_scalar(data_type: DataType) -> Result<ScalarType> {
    Ok(match (data_type.kind(), data_type.size()) {
        (NumberKind::Float, 8) => ScalarType::F64,
        (NumberKind::Float, _) => ScalarType::F32,
        (NumberKind::Signed | NumberKind::Unsigned, 8) => ScalarType::I64,
        (NumberKind::Signed | NumberKind::Unsigned, _) => ScalarType::I32,
        _ => bail!(Unsupported, "ZFP cannot hold {data_type}"),
    })
}

/// A shape without its axes of length 1, which cost ZFP dearly. One axis always remains.
pub(crate) fn squeezed(shape: &[usize]) -> Vec<usize> {
    let long: Vec<usize> = shape.iter().copied().filter(|&length| length > 1).collect();
    if long.is_empty() { vec![1] } else { long }
}

/// Whether `header` is `chunk` with some neighbouring axes joined, so that the order is the same.
/// A chunk with one long axis has only one order, so its header may cut that into any shape.
fn joins(header: &[usize], chunk: &[usize]) -> bool {
    let strides = |shape: &[usize]| {
        (0..shape.len())
            .map(|axis| shape[axis..].iter().product())
            .collect::<Vec<usize>>()
    };
    let (joined, whole) = (strides(&squeezed(header)), strides(&squeezed(chunk)));
    joined[0] == whole[0]
        && (whole.len() == 1 || joined.iter().all(|stride| whole.contains(stride)))
}

/// A decoder for a chunk's stream, whose header is checked against the chain.
fn decoder<'a>(chain: &Chain, stream: &'a [u8]) -> Result<Decoder<'a>> {
    let (shape, scalar) = (chain.stored_shape(), promoted_scalar(chain.data_type)?);
    let decoder = if let Serializer::Zfp(mode) = chain.serializer {
        let shape = if (1..=4).contains(&shape.len()) {
            shape.clone()
        } else {
            squeezed(&shape)
        };
        let mode = mode.as_libzfp_sets_it(scalar, shape.len());
        Decoder::headerless(
            stream,
            0,
            Header::new(scalar, &shape, mode).or_damaged("zfp")?,
        )
    } else {
        Decoder::new(stream).map_err(zfp_error)?
    };
    let header = decoder.header();
    let (own_type, own_shape) = (header.scalar(), header.shape());
    let agrees = own_type == scalar && joins(own_shape, &shape);
    ensure!(
        agrees,
        Damaged,
        "a ZFP header says {own_type} {own_shape:?}, but the chunk is {} {shape:?}",
        chain.data_type
    );
    Ok(decoder)
}

/// The stream with `part` of its chunk as a box of its own array, unless it has another type or
/// joins some axes. `place` is where that part goes.
pub(crate) fn locate<'a>(
    chain: &Chain,
    stream: &'a [u8],
    part: &Region,
    place: &Layout,
) -> Result<Option<Coded<'a>>> {
    let decoder = decoder(chain, stream)?;
    let own_shape = decoder.header().shape();
    if native_scalar(chain.data_type).is_none()
        || squeezed(own_shape) != squeezed(&chain.stored_shape())
    {
        return Ok(None);
    }
    // Each of the header's axes is the chunk's next long one, or else has length 1.
    let mut long = chain
        .axes
        .iter()
        .copied()
        .filter(|&axis| chain.shape[axis] > 1);
    let axes: Vec<Option<usize>> = own_shape
        .iter()
        .map(|&length| if length > 1 { long.next() } else { None })
        .collect();
    let origin = axes
        .iter()
        .map(|axis| axis.map_or(0, |axis| part.start[axis]))
        .collect();
    let shape = axes
        .iter()
        .map(|axis| axis.map_or(1, |axis| part.shape[axis]))
        .collect();
    let strides = axes
        .iter()
        .map(|axis| axis.map_or(0, |axis| place.strides[axis]))
        .collect();
    Ok(Some(Coded {
        decoder,
        origin,
        place: Layout {
            shape,
            strides,
            ..*place
        },
    }))
}

pub(super) fn decode(
    chain: &Chain,
    stream: &[u8],
    part: &Region,
    output: &mut ViewMut,
    chunk: &mut Array,
) -> Result<()> {
    let ((bytes, layout), scalar) = (output.parts(), promoted_scalar(chain.data_type)?);
    if let Some(Coded {
        decoder,
        origin,
        place,
    }) = locate(chain, stream, part, layout)?
    {
        return with_scalar!(scalar, T => {
            let view = zfp::ViewMut::<T>::strided(bytemuck::cast_slice_mut(bytes), place.offset, &place.shape, &place.strides);
            view.and_then(|mut view| decoder.decode_region(&origin, &mut view)).map_err(zfp_error)
        });
    }
    let decoder = decoder(chain, stream)?;
    let values =
        with_scalar!(scalar, T => Array::vector(&decoder.decode::<T>().map_err(zfp_error)?));
    chunk.reuse(chain.data_type, &chain.shape, &chain.axes)?;
    demote(&values, chunk);
    output.copy_from(&chunk.view().region(part));
    Ok(())
}

/// Undoes the promotion of a type that ZFP lacks. Small integers were centred on zero and moved to
/// the top of an `i32`. Wide unsigned ones are kept as signed, so loss can take them below zero.
fn demote(values: &Array, chunk: &mut Array) {
    let data_type = chunk.data_type();
    if data_type.size() == values.data_type().size() {
        chunk.bytes_mut().copy_from_slice(values.bytes());
        if data_type.kind() == NumberKind::Unsigned {
            let numbers = chunk.bytes_mut().chunks_mut(data_type.size());
            numbers
                .filter(|bytes| bytes[bytes.len() - 1] > 127)
                .for_each(|bytes| bytes.fill(0));
        }
        return;
    }
    let bits = 8 * data_type.size() as i32;
    let restore = |value: f64| match data_type.kind() {
        NumberKind::Float => value,
        kind => f64::from(
            (value as i32 >> (31 - bits))
                + if kind == NumberKind::Unsigned {
                    1 << (bits - 1)
                } else {
                    0
                },
        ),
    };
    with_element!(data_type, T => {
        chunk.values_mut::<T>().iter_mut().zip(values.to_f64()).for_each(|(own, value)| *own = Element::from_f64(restore(value)));
    });
}
