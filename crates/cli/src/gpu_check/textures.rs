//! Every format in every shape, against the CPU's sampler.

use fastrand::Rng;
use fieldpack::{
    Array, Context, ErrorKind, Field, Result,
    cuda::{DeviceTexture, Queue, Route},
    ensure,
    texture::{Address, Filter, SamplingOptions, Storage, Texture, TextureOptions, ViewFormat},
};

use super::waves;
use crate::show;

/// The field's shape, and whether it has layers and mipmaps.
const SHAPES: [(&str, &[usize], bool, bool); 7] = [
    ("1D", &[50], false, false),
    ("2D", &[24, 36], false, false),
    ("3D", &[7, 18, 21], false, false),
    ("1D layered", &[5, 50], true, false),
    ("2D layered", &[5, 18, 20], true, false),
    ("2D mipmapped", &[12, 40], false, true),
    ("3D mipmapped", &[6, 12, 20], false, true),
];

/// Prints the form in which the driver took each, and returns how many it refused.
pub(super) fn matrix(queue: &mut Queue) -> Result<usize> {
    let (mut rows, mut refused) = (Vec::new(), 0);
    for format in ViewFormat::all() {
        let mut row: [String; 8] = std::array::from_fn(|_| format.to_string());
        for (cell, (name, shape, layered, mipmaps)) in row[1..].iter_mut().zip(SHAPES) {
            let options = TextureOptions {
                format: Some(format),
                layered,
                mipmaps,
                ..TextureOptions::default()
            };
            let outcome = check(queue, &field(shape, format)?, &options);
            *cell = outcome.about(format_args!("{format} in {name}"))?.into();
            refused += usize::from(cell == "refused");
        }
        rows.push(row);
    }
    show::table(
        std::array::from_fn(|at| if at == 0 { "format" } else { SHAPES[at - 1].0 }),
        rows,
    )?;
    Ok(refused)
}

fn field(shape: &[usize], format: ViewFormat) -> Result<Field> {
    let components = format.channels().unwrap_or(1).min(3);
    let mut values = waves(&[1, components, shape.iter().product()])?;
    values.values_mut::<f32>()[17] = f32::NAN;
    let shape = [shape, &[components]].concat();
    let dims = (1..shape.len())
        .map(|axis| format!("dim_{axis}"))
        .chain([format!("component_{components}")]);
    Ok(Field::from_array("waves", Array::of(values.values::<f32>(), &shape)?).with_dims(dims))
}

fn check(queue: &mut Queue, field: &Field, options: &TextureOptions) -> Result<&'static str> {
    let (reference, mut form) = (Texture::new(field, options)?, "");
    let (plan, plain) = (&reference.description.plan, SamplingOptions::default());
    let others = [Address::Wrap, Address::Mirror, Address::Border].map(|mode| SamplingOptions {
        address: Some([mode; 3]),
        ..plain
    });
    let all = others.into_iter().chain([
        SamplingOptions {
            filter: Some(Filter::Point),
            ..plain
        },
        plain,
    ]);
    for sampling in all.filter(|own| own.checked(plan).is_ok()) {
        // CUDA promises block compression only in plain 2D.
        let is_promised =
            plan.storage.block_size() == 1 || plan.levels == 1 && plan.extent(0)[2] == 1;
        form = match queue.texture(field, options, sampling) {
            Err(cause) if cause.kind() == ErrorKind::Device && !is_promised => "refused",
            Err(cause) => return Err(cause),
            Ok(texture) => match compare(queue, &texture, &reference).map(|()| texture.route())? {
                _ if texture.geometry() != plan.geometry => "layers",
                Route::View => "view",
                Route::Native => "native",
            },
        };
    }
    Ok(form)
}

fn compare(queue: &mut Queue, texture: &DeviceTexture, reference: &Texture) -> Result<()> {
    let (own, other, rng) = (
        &texture.description,
        &reference.description,
        &mut Rng::with_seed(0),
    );
    let (plan, sampling) = (&other.plan, &texture.sampling);
    let agrees = own.missing == other.missing
        && (own.max_error - other.max_error).abs() <= 1e-6 * other.max_error;
    ensure!(
        agrees,
        Device,
        "mismatch: the largest error is {:e}, not {:e}",
        own.max_error,
        other.max_error
    );
    // Points keep clear of the texels' edges, and their weights are exact in 8 bits.
    let point = |_| {
        let level = rng.usize(..plan.levels);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let length = plan.extent(level)[axis] as f32;
            let at = rng.i32(-2..length as i32 + 2) as f32
                + rng.choice([0.125, 0.5, 0.75]).unwrap_or(0.5);
            if sampling.normalized && axis < plan.geometry.rank() {
                at / length
            } else {
                at
            }
        });
        [x, y, z, level as f32]
    };
    let points: Vec<[f32; 4]> = (0..200).map(point).collect();
    let expected: Vec<_> = points
        .iter()
        .map(|&point| reference.fetch(sampling, point))
        .collect();
    let largest = expected
        .as_flattened()
        .iter()
        .fold(0f64, |largest, own| largest.max(own.abs()));
    // Direct3D leaves the rounding of BC1 to BC5 to the hardware, and filtering has few bits.
    let slack = match (plan.storage, sampling.filter) {
        (Storage::Block { family: 1..=5, .. }, _) => 0.04,
        (_, Filter::Linear) => 0.01,
        _ => 1e-6,
    };
    for ((point, found), expected) in points
        .iter()
        .zip(queue.fetch(texture, &points)?)
        .zip(expected)
    {
        let agrees =
            (0..plan.components).all(|own| (found[own] - expected[own]).abs() <= slack * largest);
        ensure!(
            agrees,
            Device,
            "mismatch: with {sampling:?}, {point:?} gives {found:?}, not {expected:?}"
        );
    }
    Ok(())
}
