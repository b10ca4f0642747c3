//! The codec on the GPU against the codec on the CPU.

use fastrand::Rng;
use fieldpack::{
    Array, Context, DataType, Element, Layout, Region, Result,
    cuda::{DeviceArray, Framing, Queue},
    ensure, stream, with_element,
    zfp::{Encoder, Mode, Params},
};

use super::{expect_same, waves};

const TYPES: [DataType; 4] = [DataType::F32, DataType::F64, DataType::I32, DataType::I64];
const MODES: usize = 5;

/// Returns the number of streams that were compared.
pub(super) fn matrix(queue: &mut Queue, cases: u64) -> Result<usize> {
    let all = Region::whole(&[cases as usize, TYPES.len(), 4, MODES]);
    for (seed, index) in all.clone().indices().enumerate() {
        let (rng, data_type, rank) = (
            &mut Rng::with_seed(seed as u64),
            TYPES[index[1]],
            index[2] + 1,
        );
        let longest = [3000, 90, 26, 9][rank - 1];
        let step = if rng.bool() { 4 } else { 1 };
        let shape: Vec<usize> = (0..rank)
            .map(|_| rng.usize(1..longest).next_multiple_of(step))
            .collect();
        let scale = match data_type {
            DataType::F32 => rng.i32(-149..127),
            DataType::F64 => rng.i32(-1074..1023),
            _ => rng.i32(1..8 * data_type.size() as i32 - 1),
        };
        let mode = mode(rng, index[3], rank, scale);
        let values = values(rng, data_type, &shape, scale, mode == Mode::Reversible)?;
        compare(queue, rng, &values, mode)
            .about(format_args!("{data_type} {shape:?} in {mode:?}"))?;
    }
    Ok(all.len())
}

fn power_of_two(exponent: i32) -> f64 {
    2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

fn mode(rng: &mut Rng, which: usize, rank: usize, scale: i32) -> Mode {
    let (size, planes) = (1 << (2 * rank), rng.u32(1..=64));
    let (max_bits, min_exponent) = (
        19 + rng.u32(..24 * size),
        (scale - rng.i32(0..40)).max(-1074),
    );
    match which {
        0 => Mode::Rate(if rng.bool() {
            8.0
        } else {
            f64::from(max_bits) / f64::from(size)
        }),
        1 => Mode::Precision(planes),
        2 => Mode::Accuracy(power_of_two(min_exponent)),
        3 => Mode::Reversible,
        _ => Mode::Expert(Params {
            min_bits: rng.u32(1..=max_bits),
            max_bits,
            max_precision: planes,
            min_exponent: if rng.bool() { min_exponent } else { -1075 },
        }),
    }
}

/// Smooth, noisy, sparse or coarse values, or any bits at all.
fn values(
    rng: &mut Rng,
    data_type: DataType,
    shape: &[usize],
    scale: i32,
    any_bits: bool,
) -> Result<Array> {
    let (mut array, kind, noise) = (
        Array::zeros(data_type, shape)?,
        rng.u32(..5),
        power_of_two(-rng.i32(1..24)),
    );
    if kind == 4 && (any_bits || !data_type.is_float()) {
        rng.fill(array.bytes_mut());
        return Ok(array);
    }
    let unit = Region::whole(shape).indices().map(|index| {
        let smooth =
            (0.2 * index.iter().sum::<usize>() as f64).sin() / 2.0 + (rng.f64() - 0.5) * noise;
        match kind {
            0 => smooth.max(0.3) - 0.3,
            1 => f64::from(u8::from(rng.u32(..100) == 0)),
            2 => (64.0 * smooth).round() / 64.0,
            _ => smooth,
        }
    });
    with_element!(data_type, T => {
        array.values_mut::<T>().iter_mut().zip(unit).for_each(|(own, unit)| *own = Element::from_f64(unit * power_of_two(scale)));
    });
    Ok(array)
}

/// Memory for an array whose axes are in any order, and may be spread out or reversed.
fn scattered(queue: &Queue, rng: &mut Rng, like: &Layout) -> Result<(DeviceArray, Layout)> {
    let (mut axes, is_plain): (Vec<usize>, _) = ((0..like.shape.len()).collect(), rng.bool());
    let steps: Vec<isize> = axes
        .iter()
        .map(|_| {
            if is_plain {
                1
            } else {
                [1, 2, -1][rng.usize(..3)]
            }
        })
        .collect();
    if !is_plain {
        rng.shuffle(&mut axes);
    }
    let shape: Vec<usize> = like
        .shape
        .iter()
        .zip(&steps)
        .map(|(n, step)| n * step.unsigned_abs())
        .collect();
    let array = DeviceArray::new(queue.gpu(), like.data_type, &shape, &axes)?;
    let whole = array.view().layout().clone();
    Ok((
        array,
        steps
            .iter()
            .enumerate()
            .fold(whole, |layout, (axis, &step)| layout.stepped(axis, step)),
    ))
}

fn compare(queue: &mut Queue, rng: &mut Rng, values: &Array, mode: Mode) -> Result<()> {
    let framing = Framing {
        header: rng.bool(),
        start_bit: if rng.bool() { 0 } else { rng.u64(..200) },
    };
    let (data_type, shape) = (values.data_type(), values.shape());
    let (memory, layout) = scattered(queue, rng, values.layout())?;
    let array = memory.view().map(|_| layout);
    queue.upload(&values.view(), &array)?;

    let mut expected = Array::vector(&vec![
        0xa5u8;
        stream::max_size(data_type, shape, mode)? + 32
    ]);
    let room = queue.to_device(&expected.view())?;
    let encoder = Encoder::new(mode)
        .header(framing.header)
        .start_bit(framing.start_bit);
    let end = stream::encode_with(encoder, &values.view(), expected.bytes_mut())?;
    let own_end = queue.encode(&array, mode, framing, &room.view())?;
    ensure!(
        own_end == end,
        Device,
        "mismatch: the stream ends at bit {own_end}, not {end}"
    );
    let size = end.div_ceil(64) as usize * 8;
    let mut bytes = expected.bytes()[..size].to_vec();
    expect_same(
        "the stream",
        &queue.to_host(&room.view())?.bytes()[..size],
        &bytes,
    )?;

    // Then the same with the blocks damaged, and cut short. Both must fail alike or agree.
    let given = (!framing.header).then_some(mode);
    for damage in 0..3 {
        let blocks = (framing.start_bit as usize + 148).div_ceil(8).min(size);
        match damage {
            1 => rng.fill(&mut bytes[blocks..]),
            2 => bytes.truncate(size / 16 * 8),
            _ => {}
        }
        let decoder = || stream::decoder(&bytes, framing.start_bit, given, values.layout());
        let mut decoded = Array::zeros(data_type, shape)?;
        let expected = decoder().and_then(|own| stream::decode_with(own, &mut decoded.view_mut()));
        let words = queue.to_device(&Array::vector(&bytes).view())?;
        for on_device in [true, false] {
            queue.upload(&values.view(), &array)?;
            let outcome = if on_device {
                queue.decode(&words.view(), framing.start_bit, given, &array)
            } else {
                decoder().and_then(|own| queue.decode_from_host(own, &array))
            };
            ensure!(
                outcome == expected,
                Device,
                "mismatch: decoding gave {outcome:?}, not {expected:?}"
            );
            if expected.is_ok() {
                expect_same(
                    "the decoded array",
                    queue.to_host(&array)?.bytes(),
                    decoded.bytes(),
                )?;
            }
        }
    }
    Ok(())
}

/// Copies of one slab, so that the CPU has only that to code.
pub(super) fn large(queue: &mut Queue, mebibytes: usize) -> Result<()> {
    const SLAB: [usize; 3] = [16, 256, 256];
    let (slab, count) = (waves(&SLAB)?, mebibytes.div_ceil(4).max(1));
    let (shape, source) = (
        [count * SLAB[0], SLAB[1], SLAB[2]],
        queue.to_device(&slab.view())?,
    );
    let array = DeviceArray::c_order(queue.gpu(), DataType::F32, &shape)?;
    let slabs = array
        .view()
        .map(|_| Layout::c_order(DataType::F32, &[&[count][..], &SLAB].concat()));
    for mode in [Mode::Rate(8.0), Mode::Accuracy(1e-4)] {
        let (mut room, mut decoded) = (
            vec![0; stream::max_size(DataType::F32, &SLAB, mode)?],
            slab.clone(),
        );
        let bits = stream::encode_with(Encoder::new(mode).header(false), &slab.view(), &mut room)?;
        stream::decode(&room, Some(mode), &mut decoded.view_mut())?;

        queue.copy(
            &source.view().map(|layout| layout.repeated(0, count)),
            &slabs,
        )?;
        let found = queue.encode_to_host(&array.view(), mode, false)?;
        let (size, expected) = (
            found.bytes().len(),
            (bits as usize * count).div_ceil(64) * 8,
        );
        ensure!(
            size == expected,
            Device,
            "mismatch: the stream has {size} bytes, not {expected}"
        );
        expect_same(
            "the stream",
            &found.bytes()[..bits as usize / 8],
            &room[..bits as usize / 8],
        )?;
        let decoder = stream::decoder(found.bytes(), 0, Some(mode), array.view().layout())?;
        queue.decode_from_host(decoder, &array.view())?;
        for index in 0..count {
            expect_same(
                "a slab",
                queue.to_host(&slabs.map(|all| all.slab(index)))?.bytes(),
                decoded.bytes(),
            )?;
        }
    }
    Ok(())
}
