//! A plane or a line of cells through a field, read no finer than it is shown.

use std::{ops::Range, str::FromStr};

use fieldpack::{
    Error, Field, Result, Selection, Slice, constants::EARTH_RADIUS, ensure, error, nearest_name,
};

use crate::{axis::Axis, quantity::blank_markers};

/// A position on an axis, or the part of it to show: `z=0`, or `x=-10RE:2e8`.
#[derive(Clone, Debug)]
pub struct Cut {
    pub(crate) axis: String,
    pub(crate) from: f64,
    pub(crate) to: Option<f64>,
}

impl FromStr for Cut {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| {
            let text = text.trim().to_lowercase();
            let in_radii = text.strip_suffix("re").map(|radii| (radii, EARTH_RADIUS));
            let (digits, size) = in_radii.unwrap_or((&text, 1.0));
            digits
                .trim()
                .parse()
                .ok()
                .map(|own: f64| own * size)
                .filter(|own| own.is_finite())
        };
        let cut = text.rsplit_once('=').and_then(|(axis, place)| {
            let (from, to) = match place.split_once(':') {
                Some((from, to)) => (number(from)?, Some(number(to)?)),
                None => (number(place)?, None),
            };
            Some(Self {
                axis: axis.trim().into(),
                from,
                to,
            })
        });
        cut.ok_or_else(|| error!(Usage, "it takes a form such as z=0 or x=-10RE:20RE"))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Plane {
    pub axes: Vec<Axis>,
    /// The axis across the picture, and perhaps the one up it.
    pub shown: Vec<usize>,
    /// Along each axis. Those that are not shown have one.
    pub cells: Vec<Range<usize>>,
}

/// Values in rows from the bottom up. Those that are missing are NaN.
pub(crate) struct Image {
    pub values: Vec<f64>,
    pub size: [usize; 2],
}

impl Plane {
    /// Where the cuts leave more than two axes, it is cut at 0 if that is inside, or in the middle.
    /// Space has x across, and other arrays their last axis.
    pub fn new(axes: Vec<Axis>, is_spatial: bool, cuts: &[Cut]) -> Result<Self> {
        let mut cells: Vec<_> = axes.iter().map(|axis| 0..axis.cells).collect();
        let mut shown: Vec<usize> = (0..axes.len())
            .filter(|&axis| axes[axis].cells > 1)
            .collect();
        if !is_spatial {
            shown.reverse();
        }
        let mut ranged = Vec::new();
        for Cut {
            axis: name,
            from,
            to,
        } in cuts
        {
            let names = || axes.iter().map(|axis| axis.name.as_str());
            let axis = names().position(|own| own == name);
            let axis = axis.ok_or_else(|| nearest_name("axis", name, names()))?;
            cells[axis] = if let Some(to) = to {
                ranged.push(axis);
                axes[axis].cells_within([*from, *to])?
            } else {
                shown.retain(|&own| own != axis);
                axes[axis].cell_at(*from).map(|cell| cell..cell + 1)?
            };
        }
        while shown.len() > 2 {
            let spare = shown.iter().rposition(|axis| !ranged.contains(axis));
            let axis = shown.remove(spare.unwrap_or(shown.len() - 1));
            let Axis { low, high, .. } = axes[axis];
            let has_origin = is_spatial && low < 0.0 && high > 0.0 && !ranged.contains(&axis);
            let middle = cells[axis].start + cells[axis].len() / 2;
            let cell = if has_origin {
                axes[axis].cell_at(0.0)?
            } else {
                middle
            };
            cells[axis] = cell..cell + 1;
        }
        ensure!(
            !shown.is_empty(),
            Usage,
            "that is a single value, so there is nothing to plot"
        );
        Ok(Self { axes, shown, cells })
    }

    /// The same part of space on other axes.
    pub fn moved_to(&self, axes: Vec<Axis>) -> Result<Self> {
        let cells = |axis: usize| {
            let [low, high] = self.edges(axis);
            if self.shown.contains(&axis) {
                axes[axis].cells_within([low, high])
            } else {
                axes[axis]
                    .cell_at(low.midpoint(high))
                    .map(|cell| cell..cell + 1)
            }
        };
        let cells = (0..axes.len()).map(cells).collect::<Result<_>>()?;
        Ok(Self {
            axes,
            shown: self.shown.clone(),
            cells,
        })
    }

    /// Where its cells begin and end along an axis.
    pub fn edges(&self, axis: usize) -> [f64; 2] {
        let Range { start, end } = self.cells[axis];
        [start, end].map(|cells| self.axes[axis].position(cells as f64))
    }

    /// Likewise, in the units that are shown.
    pub fn limits(&self, axis: usize) -> [f64; 2] {
        self.edges(axis).map(|edge| edge / self.axes[axis].units.1)
    }

    /// Where it lies on the axes that are not shown.
    pub fn captions(&self) -> impl Iterator<Item = String> {
        (0..self.axes.len())
            .filter(|axis| !self.shown.contains(axis) && self.axes[*axis].cells > 1)
            .map(|axis| self.axes[axis].caption(self.cells[axis].start))
    }

    /// Every so manyth cell of a scalar, so that there are fewer than twice `pixels` each way.
    pub fn read(&self, field: &Field, pixels: [usize; 2]) -> Result<Image> {
        let mut size = [1; 2];
        let slice = |(number, axis): (usize, &Axis)| {
            let cells = &self.cells[number];
            let Some(way) = self.shown.iter().position(|&own| own == number) else {
                return Slice::Index(axis.index(cells.start));
            };
            let stride = (cells.len() / pixels[way].max(1)).max(1);
            size[way] = cells.len() / stride;
            let first = axis.index(cells.start + stride / 2);
            let step = stride as isize * if axis.reversed { -1 } else { 1 };
            let stop = first + step * size[way] as isize;
            Slice::Range(Some(first), (stop >= 0).then_some(stop), Some(step))
        };
        let selection = Selection(self.axes.iter().enumerate().map(slice).collect());
        let mut values = field.select(&selection)?.read_all()?.to_f64();
        if self.shown.is_sorted() {
            let [columns, rows] = size;
            values = (0..values.len())
                .map(|at| values[at % columns * rows + at / columns])
                .collect();
        }
        blank_markers(&mut values);
        Ok(Image { values, size })
    }
}

impl Image {
    /// The value at fractions of its width and height.
    pub fn nearest(&self, place: [f64; 2]) -> f64 {
        let [x, y] = [0, 1]
            .map(|way| ((place[way] * self.size[way] as f64) as usize).min(self.size[way] - 1));
        self.values[y * self.size[0] + x]
    }

    /// Likewise, but bilinear between the cells' centres.
    pub fn linear(&self, place: [f64; 2]) -> f64 {
        let [(left, right, x), (below, above, y)] = [0, 1].map(|way| {
            let last = self.size[way] - 1;
            let at = (place[way] * self.size[way] as f64 - 0.5).clamp(0.0, last as f64);
            (at as usize, (at as usize + 1).min(last), at.fract())
        });
        let row = |row: usize| {
            let values = &self.values[row * self.size[0]..];
            values[left] + (values[right] - values[left]) * x
        };
        row(below) + (row(above) - row(below)) * y
    }
}
