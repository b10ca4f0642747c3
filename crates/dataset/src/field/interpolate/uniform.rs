//! Linear values on a uniform grid.
//!
//! The points are sorted by the [neighbourhoods](crate::field::gather) that their cells are in, and
//! one thread reads each neighbourhood and interpolates there. So no granule is read twice.
//!
//! A point near a border has cells in several neighbourhoods. Each of those gives its *terms*, a
//! weighted value for each corner, and they are summed at the end. Every sum thus goes through the
//! corners in one order, and the result does not depend on how the source is chunked.

use fieldpack_array::{Array, Element, Region, with_element};
use fieldpack_runtime::{Result, parallel};
use foldhash::HashMap;

use super::stencil::{CORNERS, Trilinear, Weighted};
use crate::{
    Field,
    field::gather::Request,
    grid::{Grid, Point, Staggering},
};

/// Reading so many cells takes about as long as finding out which of them one point needs.
const CELLS_PER_POINT: usize = 32;

/// A weighted value for each corner. Those of no weight, or from another neighbourhood, are zero.
type Terms = [f64; CORNERS];

/// Fills `rows`, which are zero, with a row of components for each of `points`, which are inside `grid`.
pub(super) fn interpolate(
    field: &Field,
    grid: &Grid,
    points: &[Point],
    rows: &mut [f64],
) -> Result<()> {
    let staggering = field.staggering();
    let stencils_per_point = match staggering {
        // On faces and edges each component is in another place, and so has another stencil.
        Staggering::Face | Staggering::Edge => field.components(),
        Staggering::Cell | Staggering::At(_) => 1,
    };
    let offsets = (0..stencils_per_point).map(|component| staggering.offsets(component));
    let positions = points.iter().filter_map(|&point| grid.to_cells(point));
    let job = Job {
        field,
        grid,
        positions: positions.collect(),
        offsets: offsets.collect(),
        components_per_stencil: field.components() / stencils_per_point,
        sides: field.neighbourhood_shape(),
    };

    let requests = job.requests();
    let groups: Vec<&[Request]> = requests.chunk_by(Request::is_beside).collect();
    let mut shared_terms: HashMap<usize, Terms> = HashMap::default();
    let take = |found: Found| {
        for (index, sum) in found.sums {
            rows[index] = sum;
        }
        for (index, terms) in found.partial {
            let known = shared_terms.entry(index).or_default();
            for (known_term, term) in known.iter_mut().zip(terms) {
                *known_term += term;
            }
        }
        Ok(())
    };
    let work = |group, buffer: &mut Array| job.interpolate_group(group, buffer);
    parallel::pipeline_with_scratch(groups.into_iter(), work, take)?;

    // A neighbourhood may have given only zeros for a value whose whole sum came from another.
    for (index, terms) in shared_terms {
        rows[index] += sum(terms);
    }
    Ok(())
}

fn sum(terms: Terms) -> f64 {
    terms.into_iter().fold(0.0, |sum, term| sum + term)
}

struct Job<'a> {
    field: &'a Field,
    grid: &'a Grid,
    /// Those of the points, in cells.
    positions: Vec<Point>,
    /// Where in a cell the samples are: once for all components, or once for each.
    offsets: Vec<Point>,
    components_per_stencil: usize,
    /// The shape of a neighbourhood.
    sides: [usize; 3],
}

/// What one neighbourhood gives, by the index of each value among the rows.
#[derive(Default)]
struct Found {
    sums: Vec<(usize, f64)>,
    /// The values that need cells of other neighbourhoods too.
    partial: Vec<(usize, Terms)>,
}

impl Job<'_> {
    fn stencils(&self, row: usize) -> impl Iterator<Item = Trilinear> {
        let position = self.positions[row];
        let stencil = move |&offsets: &Point| Trilinear::new(self.grid, position, offsets);
        self.offsets.iter().map(stencil)
    }

    fn neighbourhood_of(&self, cell: [usize; 3]) -> [usize; 3] {
        std::array::from_fn(|axis| cell[axis] / self.sides[axis])
    }

    /// A request for each point in each neighbourhood that it needs, sorted by neighbourhood.
    fn requests(&self) -> Vec<Request> {
        let mut requests = Vec::with_capacity(self.positions.len());
        for (row, &position) in self.positions.iter().enumerate() {
            let cell = self.grid.cell_holding(position);
            if self.is_away_from_borders(cell) {
                let neighbourhood = self.neighbourhood_of(cell);
                requests.push(Request { neighbourhood, row });
                continue;
            }
            let first = requests.len();
            for term in self.stencils(row).flat_map(Trilinear::terms) {
                let neighbourhood = self.neighbourhood_of(term.cell);
                let request = Request { neighbourhood, row };
                if !requests[first..].contains(&request) {
                    requests.push(request);
                }
            }
        }
        requests.sort_unstable();
        requests
    }

    /// Whether all cells beside `cell` are in its neighbourhood. No stencil reaches further.
    fn is_away_from_borders(&self, cell: [usize; 3]) -> bool {
        (0..3).all(|axis| {
            let side = self.sides[axis];
            let length = self.grid.shape[axis];
            let has_both_sides = (1..side - 1).contains(&(cell[axis] % side));
            length <= side || (has_both_sides && cell[axis] + 1 < length)
        })
    }

    /// `group` has all the requests of one neighbourhood, whose cells are read into `values`.
    fn interpolate_group(&self, group: &[Request], values: &mut Array) -> Result<Found> {
        let region = self.region_needed(group);
        self.field.read_reusing(&region, values)?;

        let mut found = Found::default();
        with_element!(values.data_type(), T => {
            let cells = Cells::<T>::new(values, &region);
            for request in group {
                self.interpolate_point(request.row, &cells, &mut found);
            }
        });
        Ok(found)
    }

    /// A box of the group's neighbourhood that has all the cells that it needs there.
    fn region_needed(&self, group: &[Request]) -> Region {
        let neighbourhood = group[0].neighbourhood;
        let start: [usize; 3] = std::array::from_fn(|axis| neighbourhood[axis] * self.sides[axis]);
        let all_components = self.field.components_on_grid().map(|count| 0..count);
        let whole =
            |axis: usize| start[axis]..self.grid.shape[axis].min(start[axis] + self.sides[axis]);
        let cell_count: usize = (0..3).map(|axis| whole(axis).len()).product();
        if group.len() * CELLS_PER_POINT >= cell_count {
            return (0..3).map(whole).chain(all_components).collect();
        }

        let mut lowest = [usize::MAX; 3];
        let mut highest = [0; 3];
        for stencil in group.iter().flat_map(|request| self.stencils(request.row)) {
            for axis in 0..3 {
                for index in stencil.indices(axis) {
                    if whole(axis).contains(&index) {
                        lowest[axis] = lowest[axis].min(index);
                        highest[axis] = highest[axis].max(index);
                    }
                }
            }
        }
        let spans = (0..3).map(|axis| lowest[axis]..highest[axis] + 1);
        spans.chain(all_components).collect()
    }

    fn interpolate_point<T: Element>(&self, row: usize, cells: &Cells<T>, found: &mut Found) {
        let mut component = 0;
        for stencil in self.stencils(row) {
            let is_whole = cells.has_all_of(&stencil);
            for _ in 0..self.components_per_stencil {
                let index = row * cells.components + component;
                if is_whole {
                    let terms = cells.terms(&stencil, component, |_| true);
                    found.sums.push((index, sum(terms)));
                } else {
                    let terms = cells.terms(&stencil, component, |cell| cells.has(cell));
                    found.partial.push((index, terms));
                }
                component += 1;
            }
        }
    }
}

/// A box of the field that has been read, by the field's own indices.
struct Cells<'a, T> {
    values: &'a [T],
    start: [usize; 3],
    shape: [usize; 3],
    strides: [usize; 3],
    components: usize,
    component_stride: usize,
}

impl<'a, T: Element> Cells<'a, T> {
    /// `array` is dense, and has the values of `region`.
    fn new(array: &'a Array, region: &Region) -> Self {
        let strides = &array.layout().strides;
        Self {
            values: array.values(),
            start: std::array::from_fn(|axis| region.start[axis]),
            shape: std::array::from_fn(|axis| region.shape[axis]),
            strides: std::array::from_fn(|axis| strides[axis] as usize),
            components: region.shape.get(3).copied().unwrap_or(1),
            component_stride: strides.get(3).copied().unwrap_or(0) as usize,
        }
    }

    fn has_index(&self, axis: usize, index: usize) -> bool {
        index.wrapping_sub(self.start[axis]) < self.shape[axis]
    }

    fn has(&self, cell: [usize; 3]) -> bool {
        (0..3).all(|axis| self.has_index(axis, cell[axis]))
    }

    fn has_all_of(&self, stencil: &Trilinear) -> bool {
        self.has(stencil.corner(0).cell) && self.has(stencil.corner(CORNERS - 1).cell)
    }

    /// The terms of those corners that count, and whose cell is wanted.
    #[inline]
    fn terms(
        &self,
        stencil: &Trilinear,
        component: usize,
        is_wanted: impl Fn([usize; 3]) -> bool,
    ) -> Terms {
        let mut terms = Terms::default();
        for (corner, term) in terms.iter_mut().enumerate() {
            let Weighted { cell, weight } = stencil.corner(corner);
            if weight > 0.0 && is_wanted(cell) {
                *term = weight * self.value(cell, component);
            }
        }
        terms
    }

    #[inline]
    fn value(&self, cell: [usize; 3], component: usize) -> f64 {
        let offset = |axis: usize| (cell[axis] - self.start[axis]) * self.strides[axis];
        let place = offset(0) + offset(1) + offset(2) + component * self.component_stride;
        Element::to_f64(self.values[place])
    }
}
