//! Throughput, beside that of a plain copy on the same card.

use std::{path::Path, time::Instant};

use fieldpack::{
    Array, DataType, Region, Result,
    cuda::{DeviceArray, Framing, Queue},
    ensure, stream,
    zfp::Mode,
};

use super::{stored, waves};
use crate::show;

const ROUNDS: usize = 10;

type Task<'a> = &'a dyn Fn(&mut Queue) -> Result<()>;

/// Mirrored again and again, so that it has no seams.
fn cube_of(path: &Path, side: usize) -> Result<Array> {
    let field = fieldpack::open(path)?
        .field_or_only(None)?
        .converted(DataType::F32)?;
    let fits = field.shape().len() == 3 && !field.shape().contains(&0);
    ensure!(
        fits,
        Usage,
        "{}: its shape is {:?}, not a volume's",
        path.display(),
        field.shape()
    );
    let source = field.read(&Region::whole(field.shape()).intersect(&Region::whole(&[side; 3])))?;
    let mirrored = |axis: usize, at: usize| {
        let (at, length) = (at % (2 * source.shape()[axis]), source.shape()[axis]);
        at.min(2 * length - 1 - at) * source.layout().strides[axis] as usize
    };
    let place = |at: usize| {
        mirrored(0, at / side / side) + mirrored(1, at / side % side) + mirrored(2, at % side)
    };
    let values: Vec<f32> = (0..side.pow(3))
        .map(|at| source.values::<f32>()[place(at)])
        .collect();
    Ok(Array::of(&values, &[side; 3])?)
}

pub(super) fn measure(queue: &mut Queue, side: usize, field: Option<&Path>) -> Result<()> {
    let values = field.map_or_else(|| waves(&[side; 3]), |path| cube_of(path, side))?;
    let (source, size, whole) = (
        queue.to_device(&values.view())?,
        values.bytes().len(),
        Region::whole(&[side; 3]),
    );
    let output = DeviceArray::c_order(queue.gpu(), DataType::F32, &whole.shape)?;
    let room = stream::max_size(DataType::F32, &whole.shape, Mode::Reversible)?;
    let room = DeviceArray::c_order(queue.gpu(), DataType::U8, &[room])?;
    let (_folder, field) = stored(values)?;
    let resident = queue.keep(&field, &whole)?;
    let (source, output, room) = (source.view(), output.view(), room.view());

    let (rate, bare) = (
        Mode::Rate(8.0),
        Framing {
            header: false,
            start_bit: 0,
        },
    );
    let tasks: [(&str, Task); 6] = [
        ("copy on the device", &|queue| queue.copy(&source, &output)),
        ("reversible, encode", &|queue| {
            queue
                .encode(&source, Mode::Reversible, bare, &room)
                .map(drop)
        }),
        ("rate 8, encode", &|queue| {
            queue.encode(&source, rate, bare, &room).map(drop)
        }),
        ("rate 8, decode", &|queue| {
            queue.decode(&room, 0, Some(rate), &output)
        }),
        ("store at 1e-3 of the range, decode", &|queue| {
            queue.expand(&resident, &output)
        }),
        ("the same from its files", &|queue| {
            queue.read(&field, &whole, &output)
        }),
    ];
    let mut rows = Vec::new();
    for (name, task) in tasks {
        let mut best = f64::INFINITY;
        for _ in 0..ROUNDS {
            let start = Instant::now();
            task(queue)?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        rows.push([name.into(), show::general(size as f64 / 1e9 / best, 4)]);
    }
    show::table([&format!("{side}³ f32"), "GB/s of raw values"], rows)
}
