//! A graph at each step of a series, stacked as a map with time across it.

use fieldpack::{
    Result,
    support::{bail, ensure},
};

use super::{
    cells::Cells,
    options::Subject,
    scene::Scene,
    sketch::{Content, Extent, MapShape, Sketch},
    steps::{bins_of_steps, chosen_steps, time_axis},
};
use crate::{bins::Bins, geometry::Interval};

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

/// Reads the graph of each chosen step. The scene is that of the first.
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
    let time = time_axis(scene.dataset)?;
    let times = bins_of_steps(&time, steps);
    let across = Extent::through_time(&time, &times);
    let content = Content::Map {
        up: Extent {
            range: rows.extent(),
            ..first.across.clone()
        },
        cells: Cells {
            values,
            across: times,
            up: rows,
        },
        shape: MapShape::Free,
    };
    Ok(Sketch {
        across,
        content,
        ..first
    })
}

/// The bins that the columns have. Where those differ, as they do if they follow the blocks of a
/// distribution, it is equal bins that cover them all and are as wide as the first column's.
fn common_bins(columns: &[Column]) -> Bins {
    let first = &columns[0].bins;
    if columns.iter().all(|column| column.bins == *first) {
        return first.clone();
    }
    let extents = columns.iter().map(|column| column.bins.extent());
    let extent = extents.fold(first.extent(), Interval::union);
    let growth = extent.length() / first.extent().length();
    let count = (first.count() as f64 * growth).round() as usize;
    Bins::even(extent, count.max(1))
}
