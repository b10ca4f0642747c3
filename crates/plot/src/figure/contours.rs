//! Contours over a map: their quantity, their levels and their labels.

mod label_places;

use fieldpack::{
    Result,
    support::{bail, ensure, even_spacing},
};
use glam::DVec2;
use label_places::{KEY_PLACE, LabelPlaces, LevelLabel, Line};

use super::{
    cells::Cells,
    isolines::isolines,
    measure::Measure,
    options::{Contours, Levels, Plot, Subject, Variable},
    parts::{Figure, Marks, Note},
    scene::Scene,
    sketch::{Content, Sketch},
};
use crate::{
    drawing::Anchor,
    notation::{Amount, Label, Style},
    ruler::{Limits, Ruler},
    scale::Scale,
    text::short_number,
    ticks::{Tick, ticks},
};

const LINE_WIDTH: f64 = 0.7;
const ROUND_LEVEL_COUNT: usize = 7;
const MAX_LEVEL_COUNT: usize = 1000;
/// More levels than this get no labels, which would hide the map.
const MAX_LABELLED_LEVELS: usize = 12;

/// The values through which contours are drawn.
pub(super) struct Contoured {
    pub cells: Cells,
    pub measure: Measure,
}

impl Contoured {
    /// Reads the contours' quantity in the same way as `map` was read from the scene.
    pub fn read(scene: &Scene, contours: &Contours, map: &Sketch) -> Result<Self> {
        let Content::Map { up: map_up, .. } = &map.content else {
            bail!(Usage, "contours need a map, and this is a graph")
        };
        let plot = plot_of(contours, scene.plot)?;
        let sketch = Sketch::read(&Scene {
            plot: &plot,
            is_traced: true,
            ..scene.clone()
        })?;
        match sketch.content {
            Content::Map { cells, up, .. }
                if sketch.across.label == map.across.label && up.label == map_up.label =>
            {
                let measure = sketch.measure;
                Ok(Self { cells, measure })
            }
            _ => bail!(Usage, "the contours have other axes than the map"),
        }
    }

    /// Adds the lines to a figure, with their labels and a key that names their quantity.
    pub fn draw(&self, levels: &[Tick], figure: &mut Figure) {
        let trace = |level: &Tick| isolines(&self.cells, level.value);
        let lines_by_level: Vec<Vec<Line>> = levels.iter().map(trace).collect();
        let mut labels = LabelPlaces::in_frame(figure);
        if levels.len() <= MAX_LABELLED_LEVELS {
            for LevelLabel { level, point } in labels.take_on_levels(&lines_by_level) {
                figure.notes.push(Note {
                    label: Label::typeset(&levels[level].label),
                    point,
                    anchor: Anchor::Middle,
                    is_on_white: true,
                });
            }
        }
        let lines = lines_by_level.concat();
        figure
            .marks
            .push(Marks::with_halo("contours", lines, LINE_WIDTH));

        // Beside a disc there is room at the very top.
        let place = if figure.is_round {
            DVec2::new(0.0, 0.98)
        } else {
            KEY_PLACE
        };
        figure.notes.push(Note {
            label: self.key(levels),
            point: labels.point_at(place),
            anchor: Anchor::Start,
            is_on_white: true,
        });
    }

    /// The text that names the quantity. If the levels have no labels, it also gives their step.
    fn key(&self, levels: &[Tick]) -> Label {
        let key = Label::plain("contours: ").then(&self.measure.label());
        let values: Vec<f64> = levels.iter().map(|level| level.value).collect();
        match even_spacing(&values, 1e-6) {
            Some(step) if levels.len() > MAX_LABELLED_LEVELS => key
                .and(", every ", Style::Plain)
                .then(&Label::typeset(&exact_number(step.abs()))),
            _ => key,
        }
    }
}

fn are_of_what_is_shown(contours: &Contours) -> bool {
    matches!(contours.variable, Variable::Usual) && contours.component.is_none()
}

/// The plot that would show the contours' quantity in colours.
fn plot_of(contours: &Contours, shown: &Plot) -> Result<Plot> {
    let mut plot = shown.without_overlays();
    match &contours.variable {
        Variable::Usual => {}
        Variable::Named(name) => {
            plot.quantity.variable = Some(name.clone());
            plot.field = None;
        }
        Variable::Given(field) => plot.field = Some(*field.clone()),
    }
    if !matches!(contours.variable, Variable::Usual) {
        ensure!(
            !matches!(plot.subject, Subject::Distribution(_)),
            Usage,
            "a distribution can have only its own contours"
        );
        plot.quantity.component = None;
        plot.quantity.against = None;
        plot.units = None;
    }
    plot.quantity.component = contours.component.or(plot.quantity.component);
    if let Levels::Given(amounts) = &contours.levels {
        plot.units = Amount::common_units(amounts, None)?.or(plot.units);
    }
    Ok(plot)
}

/// The levels for the contours' `values`, in the units of their `measure`.
pub(super) fn choose_levels(
    contours: &Contours,
    measure: &Measure,
    values: &[f64],
    colour_bar: &Ruler,
) -> Result<Vec<Tick>> {
    let spanning = |scale| Ruler::fitting(scale, values, Limits::NONE);
    match &contours.levels {
        Levels::Given(amounts) => {
            let level = |amount: &Amount| {
                let value = measure.show_given(amount.number);
                let label = exact_number(value);
                Tick { value, label }
            };
            Ok(amounts.iter().map(level).collect())
        }
        &Levels::Even(count) => {
            ensure!(
                (2..=MAX_LEVEL_COUNT).contains(&count),
                Usage,
                "the count of levels must be 2 to {MAX_LEVEL_COUNT}"
            );
            let mut levels = ticks(&spanning(Scale::Linear)?, count);
            levels.truncate(count);
            Ok(levels)
        }
        Levels::Round if are_of_what_is_shown(contours) => Ok(ticks(colour_bar, ROUND_LEVEL_COUNT)),
        Levels::Round => Ok(ticks(&spanning(Scale::suiting(values))?, ROUND_LEVEL_COUNT)),
    }
}

/// A number with all the digits that a user is likely to give.
fn exact_number(value: f64) -> String {
    short_number(value, value.abs() / 1e6)
}
