//! A graph at each step of a series, stacked as a map with time across it.

use fieldpack::{
    Result,
    support::{bail, ensure},
};

use super::{
    cells::Cells,
    graph::time_axis,
    options::Subject,
    scales::covering,
    scene::Scene,
    sketch::{Content, Extent, MapShape, Sketch},
    steps::chosen_steps,
};
use crate::bins::Bins;

/// The graph of one step.
struct Column {
    bins: Bins,
    values: Vec<f64>,
}

impl Column {
    fn of(content: &Content) -> Result<Self> {
        let Content::Graph { bins, curves } = content else {
            bail!(
                Usage,
                "a keogram needs a line, or slices that leave one axis"
            )
        };
        Ok(Self {
            bins: bins.clone(),
            values: curves[0].values.clone(),
        })
    }

    fn at(&self, position: f64) -> f64 {
        let bin = self.bins.find(position);
        bin.map_or(f64::NAN, |bin| self.values[bin])
    }
}

pub(super) fn sketch(scene: &Scene) -> Result<Sketch> {
    ensure!(
        !matches!(scene.plot.subject, Subject::TimeSeries(_)),
        Usage,
        "a keogram needs a line, and not a point"
    );
    let steps = chosen_steps(scene.plot, scene.dataset)?;
    let first = Sketch::of_subject(scene)?;
    let mut columns = vec![Column::of(&first.content)?];
    for step in steps.clone().skip(1) {
        let later = Sketch::of_subject(&scene.moved_to(step)?)?;
        columns.push(Column::of(&later.content)?);
    }

    let rows = common_bins(&columns);
    let mut values = Vec::with_capacity(rows.count() * columns.len());
    for &position in &rows.centres {
        values.extend(columns.iter().map(|column| column.at(position)));
    }
    let (time, times) = time_axis(scene, steps);
    let content = Content::Map {
        up: Extent {
            range: rows.extent(),
            label: first.across.label.clone(),
        },
        cells: Cells {
            values,
            across: times,
            up: rows,
        },
        shape: MapShape::Free,
    };
    Ok(Sketch {
        across: time,
        content,
        ..first
    })
}

/// Bins that cover those of all columns, and are as wide as the first's. The columns' own differ
/// where they follow the blocks of a distribution.
fn common_bins(columns: &[Column]) -> Bins {
    let first = &columns[0].bins;
    let extents = columns.iter().map(|column| column.bins.extent());
    let extent = extents.fold(first.extent(), covering);
    let growth = extent.length() / first.extent().length();
    let count = (first.count() as f64 * growth).round() as usize;
    Bins::even(extent, count.max(1))
}
