//! The spectrum of a distribution as a graph, or those of a series as a spectrogram.

use fieldpack::{
    Point, Result,
    distribution::{Spectrum, SpectrumAxis, SpectrumOptions, spectrogram},
    silent,
    support::ensure,
};

use super::{
    cells::Cells,
    graph::CURVE_COLOURS,
    measure::Measure,
    options::{Distribution, Spot},
    parts::Curve,
    scene::Scene,
    sketch::{Content, Extent, MapShape, Sketch},
    steps::{chosen_steps, time_axis},
};
use crate::{
    bins::Bins,
    notation::{Label, Style},
    scale::Scale,
};

const SQUARE_METRES_PER_CM2: f64 = 1e-4;

/// Reads the spectrum at the scene's step, or for a keogram at each of the chosen steps.
pub(super) fn sketch(
    scene: &Scene,
    choice: &Distribution,
    options: &SpectrumOptions,
) -> Result<Sketch> {
    ensure!(
        scene.cuts.is_empty() && scene.plot.units.is_none(),
        Usage,
        "a spectrum has no other units, and no slices but of time: give the edges of its bins"
    );
    let point = point_of(scene, choice)?;
    let steps = if scene.plot.keogram {
        chosen_steps(scene.plot, scene.dataset)?
    } else {
        scene.step_index..scene.step_index + 1
    };
    let population = choice.population.as_deref();
    let rows = spectrogram(
        scene.dataset,
        steps,
        point,
        population,
        options,
        &mut silent,
    )?
    .rows;

    let axis = options.axis;
    let (bins, along) = bins_of(axis, &rows[0].spectrum)?;
    let measure = measure_of(axis);
    let mut columns: Vec<Vec<f64>> = rows
        .iter()
        .map(|row| shown_flux(axis, &row.spectrum))
        .collect();
    let mut sketch = if scene.plot.keogram {
        let times = Bins::around(rows.iter().filter_map(|row| row.time).collect());
        let time = Extent::through_time(&time_axis(scene.dataset)?, &times);
        let in_bin = |bin: usize| columns.iter().map(move |column| column[bin]);
        let cells = Cells {
            values: (0..bins.count()).flat_map(in_bin).collect(),
            across: times,
            up: bins,
        };
        let content = Content::Map {
            cells,
            up: along,
            shape: MapShape::Free,
        };
        Sketch::new(measure, time, content)
    } else {
        let curves = vec![Curve {
            name: measure.name.clone(),
            colour: CURVE_COLOURS[0].into_array(),
            values: columns.remove(0),
        }];
        Sketch::new(measure, along, Content::Graph { bins, curves })
    };
    sketch.is_distribution = true;
    sketch.usual_scale = Some(match axis {
        SpectrumAxis::Energy => Scale::Log,
        _ => Scale::Linear,
    });

    let is_one_place = rows.iter().all(|row| row.position == rows[0].position);
    let place = if is_one_place {
        format!("at {}", scene.describe_point(rows[0].position)?)
    } else {
        format!("near {}", scene.describe_point(point)?)
    };
    sketch.details.push(Label::typeset(&place));
    Ok(sketch)
}

/// The point whose nearest distribution is taken at each step.
fn point_of(scene: &Scene, choice: &Distribution) -> Result<Point> {
    let cell = match choice.spot {
        Spot::Near(point) => return Ok(point),
        Spot::Cell(cell) => cell,
    };
    let population = scene.step.population(choice.population.as_deref())?;
    // This refuses a cell without a distribution.
    population.vdf(cell)?;
    population.space.levels.centre(cell)
}

/// The bins of a spectrum, and their axis. Energies are shown by their logarithm.
fn bins_of(axis: SpectrumAxis, spectrum: &Spectrum) -> Result<(Bins, Extent)> {
    let mut edges = spectrum.edges.clone();
    let mut label = Label::plain("pitch angle (°)");
    if axis == SpectrumAxis::Energy {
        ensure!(
            edges[0] > 0.0,
            Usage,
            "the energies of a figure must begin above 0"
        );
        edges = edges.into_iter().map(f64::log10).collect();
        label = Label::plain("log")
            .and("10", Style::Subscript)
            .and(" ", Style::Plain)
            .and("E", Style::Italic)
            .in_units("eV");
    }
    let centres = edges
        .array_windows()
        .map(|&[low, high]| low.midpoint(high))
        .collect();
    let bins = Bins { centres, edges };
    let range = bins.extent();
    Ok((bins, Extent::new(range, label)))
}

fn measure_of(axis: SpectrumAxis) -> Measure {
    match axis {
        SpectrumAxis::Energy => Measure::fixed("energy flux", "eV/(cm^2 s sr eV)"),
        _ => Measure::fixed("flux", "1/(cm^2 s sr)"),
    }
}

/// The flux per cm², as instruments give it. By energy, it is multiplied by the energy in the middle
/// of each bin.
fn shown_flux(axis: SpectrumAxis, spectrum: &Spectrum) -> Vec<f64> {
    let weight = |&[low, high]: &[f64; 2]| match axis {
        SpectrumAxis::Energy => SQUARE_METRES_PER_CM2 * (low * high).sqrt(),
        _ => SQUARE_METRES_PER_CM2,
    };
    let weights = spectrum.edges.array_windows().map(weight);
    spectrum
        .flux
        .iter()
        .zip(weights)
        .map(|(flux, weight)| flux * weight)
        .collect()
}
