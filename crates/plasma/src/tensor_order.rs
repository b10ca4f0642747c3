//! Settles the order of the pressure tensor's off-diagonal components.
//!
//! Vlasiator changed that order, and its files do not say which they have. But a cell that has a
//! distribution shows it: integrating the distribution gives the tensor a second time.

use std::{fmt, str::FromStr, sync::Arc};

use fieldpack_dataset::{Attributes, Dataset, Point, Population};
use fieldpack_runtime::{Error, Lazy, Result, bail, error};
use fieldpack_vlsv::TENSOR_ORDER_BY_RELEASE;

/// The most distributions of a population that are integrated.
const MAX_VOTING_CELLS: usize = 32;
/// The stored moments are of another stage of the time step than the distributions. They differ by
/// up to this fraction of the pressure.
const NOISE: f64 = 0.01;
/// An order is clearly wrong only if its mismatch is above this many times that of the other.
const CLEAR_RATIO: f64 = 4.0;

/// A 3 × 3 tensor, row by row.
pub(crate) type Tensor = [Point; 3];

/// Which components `vg_ptensor_offdiagonal` has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorOrder {
    /// The order up to Vlasiator 5.3.1.
    YzXzXy,
    /// The order since Vlasiator 5.4.0.
    XyXzYz,
}

impl TensorOrder {
    /// The root attribute that states the order. Stores have it, and the user's option sets it.
    pub const ATTRIBUTE: &str = "ptensor_order";

    /// A dataset's order, from the best evidence that it has: the attribute, then its
    /// distributions, and then the marks of its release.
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let attribute = |name| dataset.attrs.get(name)?.as_str()?.parse().ok();
        if let Some(order) = attribute(Self::ATTRIBUTE) {
            return Ok(order);
        }
        let populations = dataset.populations.iter();
        let votes: Vec<Self> = populations
            .flat_map(|population| votes(dataset, population))
            .collect();
        match (&votes[..], attribute(TENSOR_ORDER_BY_RELEASE)) {
            ([first, rest @ ..], _) if rest.iter().all(|vote| vote == first) => Ok(*first),
            ([], Some(order)) => Ok(order),
            _ => bail!(
                Unsupported,
                "{}: nothing in it settles the order of the pressure tensor: give --tensor-order \
                 (tensor_order= in Python) as {} for Vlasiator up to 5.3.1, or {} from 5.4.0 on",
                dataset.name,
                Self::YzXzXy,
                Self::XyXzYz
            ),
        }
    }

    /// A dataset's attributes as a store keeps them: with the order, if it has a tensor.
    pub fn recorded(dataset: &Dataset) -> Attributes {
        let mut attrs = dataset.attrs.clone();
        let mut variables = dataset.fields.iter().chain(&dataset.derived);
        if variables.any(|field| field.name.ends_with("_offdiagonal")) {
            let order = Self::of(dataset).map_or("unknown", Self::name);
            attrs.insert(Self::ATTRIBUTE.into(), order.into());
        }
        attrs
    }

    /// The whole tensor, from the two vectors that a file stores.
    pub(crate) fn assemble(self, diagonal: Point, off_diagonal: Point) -> Tensor {
        let [xx, yy, zz] = diagonal;
        let [xy, xz, yz] = match self {
            Self::XyXzYz => off_diagonal,
            Self::YzXzXy => [off_diagonal[2], off_diagonal[1], off_diagonal[0]],
        };
        [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]
    }

    fn name(self) -> &'static str {
        match self {
            Self::YzXzXy => "yz,xz,xy",
            Self::XyXzYz => "xy,xz,yz",
        }
    }
}

impl fmt::Display for TensorOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for TensorOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.replace(' ', "");
        let known = [Self::YzXzXy, Self::XyXzYz]
            .into_iter()
            .find(|order| order.name() == name);
        known.ok_or_else(|| {
            error!(
                Usage,
                "unknown order {text:?}: use {} or {}",
                Self::YzXzXy,
                Self::XyXzYz
            )
        })
    }
}

/// A dataset's order, which is settled when a value first needs it, since that reads distributions.
pub(crate) struct LazyTensorOrder {
    dataset: Dataset,
    order: Lazy<TensorOrder>,
}

impl LazyTensorOrder {
    pub(crate) fn of(dataset: &Dataset) -> Arc<Self> {
        Arc::new(Self {
            dataset: dataset.clone(),
            order: Lazy::default(),
        })
    }

    pub(crate) fn get(&self) -> Result<TensorOrder> {
        self.order
            .get_or_make(|| TensorOrder::of(&self.dataset))
            .copied()
    }
}

/// The votes of some cells from all over a population. What cannot be read is no evidence.
fn votes(dataset: &Dataset, population: &Population) -> Vec<TensorOrder> {
    let cells = population.cells().unwrap_or_default();
    let stride = cells.len().div_ceil(MAX_VOTING_CELLS).max(1);
    let voters = cells.iter().step_by(stride);
    voters
        .filter_map(|&cell| vote_of_cell(dataset, population, cell))
        .collect()
}

fn vote_of_cell(dataset: &Dataset, population: &Population, cell: u64) -> Option<TensorOrder> {
    let read_stored = |part: &str| {
        let field = dataset
            .field(&format!("{}/vg_ptensor_{part}", population.name))
            .ok()?;
        Point::try_from(field.cells(&[cell]).ok()?.to_f64()).ok()
    };
    let diagonal = read_stored("diagonal")?;
    let off_diagonal = read_stored("offdiagonal")?;
    let integrated = population.vdf(cell).ok()?.moments().pressure_per_mass;
    vote(diagonal, off_diagonal, integrated)
}

/// The order in which the stored components match the `integrated` tensor, if they clearly do not
/// in the other.
fn vote(diagonal: Point, off_diagonal: Point, integrated: Tensor) -> Option<TensorOrder> {
    let old = mismatch(
        TensorOrder::YzXzXy.assemble(diagonal, off_diagonal),
        integrated,
    );
    let new = mismatch(
        TensorOrder::XyXzYz.assemble(diagonal, off_diagonal),
        integrated,
    );
    let better = old.min(new);
    let worse = old.max(new);
    let is_clear = better < NOISE && worse > NOISE.max(CLEAR_RATIO * better);
    if !is_clear {
        return None;
    }
    Some(if new < old {
        TensorOrder::XyXzYz
    } else {
        TensorOrder::YzXzXy
    })
}

/// How far two tensors differ in xy and yz, the components that the orders exchange. Each tensor
/// is divided by its scalar pressure, so that the particles' mass is not needed.
fn mismatch(stored: Tensor, integrated: Tensor) -> f64 {
    let pressure = |tensor: Tensor| (tensor[0][0] + tensor[1][1] + tensor[2][2]) / 3.0;
    let difference = |row: usize, column: usize| {
        stored[row][column] / pressure(stored) - integrated[row][column] / pressure(integrated)
    };
    difference(0, 1).hypot(difference(1, 2))
}

#[cfg(test)]
mod tests {
    use fieldpack_vlsv::{Options, open};

    use super::*;

    #[test]
    fn a_cell_votes_only_if_one_order_matches_and_the_other_does_not() {
        // The stored tensor has the particles' mass in it, here 2.
        let vote_on = |[xy, yz]: [f64; 2], stored: Point| {
            vote(
                [2.0; 3],
                stored,
                [[1.0, xy, 0.0], [xy, 1.0, yz], [0.0, yz, 1.0]],
            )
        };
        assert_eq!(
            vote_on([0.1, 0.0], [0.2, 0.0, 0.0]),
            Some(TensorOrder::XyXzYz)
        );
        assert_eq!(
            vote_on([0.1, 0.0], [0.0, 0.0, 0.2]),
            Some(TensorOrder::YzXzXy)
        );
        assert_eq!(vote_on([0.1, 0.1], [0.2, 0.0, 0.2]), None);
        assert_eq!(vote_on([0.1, 0.0], [0.5, 0.0, 0.0]), None);
        assert_eq!(vote_on([0.002, 0.0], [0.004, 0.0, 0.0]), None);
        assert_eq!(vote([0.0; 3], [0.0; 3], [[f64::NAN; 3]; 3]), None);
    }

    #[test]
    fn the_attribute_outranks_the_distributions_and_they_outrank_the_release() {
        let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/bulk.vlsv");
        let mut dataset = open(example.as_ref(), &Options::default()).unwrap();
        dataset.attrs[TENSOR_ORDER_BY_RELEASE] = "yz,xz,xy".into();
        assert_eq!(TensorOrder::of(&dataset), Ok(TensorOrder::XyXzYz));

        let mut stated = dataset.clone();
        stated
            .attrs
            .insert(TensorOrder::ATTRIBUTE.into(), "yz, xz, xy".into());
        assert_eq!(TensorOrder::of(&stated), Ok(TensorOrder::YzXzXy));

        dataset.populations.clear();
        assert_eq!(TensorOrder::of(&dataset), Ok(TensorOrder::YzXzXy));
        dataset.attrs.remove(TENSOR_ORDER_BY_RELEASE);
        assert_eq!(
            TensorOrder::recorded(&dataset)[TensorOrder::ATTRIBUTE],
            "unknown"
        );
    }
}
