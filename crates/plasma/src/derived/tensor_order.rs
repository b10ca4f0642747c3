//! The order of the pressure tensor's off-diagonal components, which changed without a mark.

use std::{fmt, str::FromStr, sync::Arc};

use fieldpack_array::DataType;
use fieldpack_dataset::{Attributes, CellSource, Dataset, Field, Placement, Population};
use fieldpack_runtime::{Error, Lazy, Result, bail, error};
use fieldpack_vlsv::TENSOR_ORDER_BY_RELEASE;

/// The most distributions of a population that are integrated.
const MOST_CELLS: usize = 32;
/// Stored moments are of another stage of the step. They differ by up to this part of the pressure.
const NOISE: f64 = 0.01;

/// Which components `vg_ptensor_offdiagonal` has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorOrder {
    /// Up to release 5.3.1.
    YzXzXy,
    /// Since release 5.4.0.
    XyXzYz,
}

pub(super) type Settler = Arc<dyn Fn() -> Result<TensorOrder> + Send + Sync>;

impl TensorOrder {
    /// The root attribute that states it, in a store or where the user has.
    pub const ATTRIBUTE: &str = "ptensor_order";

    /// From the best evidence: what is stated, the distributions, and then marks of the release.
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let stated = |name| dataset.attrs.get(name)?.as_str()?.parse().ok();
        if let Some(order) = stated(Self::ATTRIBUTE) {
            return Ok(order);
        }
        let votes: Vec<Self> = dataset
            .populations
            .iter()
            .flat_map(|own| votes(dataset, own))
            .collect();
        match (&votes[..], stated(TENSOR_ORDER_BY_RELEASE)) {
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
        if dataset
            .fields
            .iter()
            .chain(&dataset.derived)
            .any(|field| field.name.ends_with("_offdiagonal"))
        {
            let order = Self::of(dataset).map_or("unknown".into(), |order| order.to_string());
            attrs.insert(Self::ATTRIBUTE.into(), order.into());
        }
        attrs
    }

    pub(super) fn lazily(dataset: &Dataset) -> Settler {
        let dataset = dataset.clone();
        let order = Lazy::default();
        Arc::new(move || order.get_or_make(|| Self::of(&dataset)).copied())
    }

    /// The whole tensor, row by row.
    fn tensor(self, [xx, yy, zz]: [f64; 3], [first, xz, last]: [f64; 3]) -> [f64; 9] {
        let (xy, yz) = if self == Self::XyXzYz {
            (first, last)
        } else {
            (last, first)
        };
        [xx, xy, xz, xy, yy, yz, xz, yz, zz]
    }
}

/// A cell votes for an order if its distribution matches that one, and clearly not the other. A
/// distribution that cannot be read is no evidence.
fn votes(dataset: &Dataset, population: &Population) -> Vec<TensorOrder> {
    let vote = |&cell: &u64| {
        let stored = |part| {
            let field = dataset
                .field(&format!("{}/vg_ptensor_{part}", population.name))
                .ok()?;
            <[f64; 3]>::try_from(field.cells(&[cell]).ok()?.to_f64()).ok()
        };
        let (diagonal, rest) = (stored("diagonal")?, stored("offdiagonal")?);
        // Dividing each by its own pressure does without the particles' mass.
        let found = population.vdf(cell).ok()?.moments().pressure_per_mass;
        let (own, pressure) = (
            (found[0][0] + found[1][1] + found[2][2]) / 3.0,
            diagonal.iter().sum::<f64>() / 3.0,
        );
        let [old, new] = [TensorOrder::YzXzXy, TensorOrder::XyXzYz].map(|order| {
            let tensor = order.tensor(diagonal, rest);
            (tensor[1] / pressure - found[0][1] / own)
                .hypot(tensor[5] / pressure - found[1][2] / own)
        });
        let (better, worse) = (old.min(new), old.max(new));
        (better < NOISE && worse > NOISE.max(4.0 * better)).then_some(if new < old {
            TensorOrder::XyXzYz
        } else {
            TensorOrder::YzXzXy
        })
    };
    let cells = population.cells().unwrap_or_default();
    cells
        .iter()
        .step_by(cells.len().div_ceil(MOST_CELLS).max(1))
        .filter_map(vote)
        .collect()
}

impl fmt::Display for TensorOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::XyXzYz {
            "xy,xz,yz"
        } else {
            "yz,xz,xy"
        })
    }
}

impl FromStr for TensorOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = [Self::YzXzXy, Self::XyXzYz]
            .into_iter()
            .find(|order| order.to_string() == text.replace(' ', ""));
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

struct WholeTensor([Field; 2], Settler);

pub(super) fn whole_tensor(diagonal: &Field, rest: &Field, order: Settler) -> Result<Field> {
    let Placement::Refined(variable) = diagonal.placement() else {
        bail!(Damaged, "{} is not refined", diagonal.name)
    };
    let source = WholeTensor([diagonal.clone(), rest.clone()], order);
    let mut field = variable.mesh.variable("", DataType::F64, Some(9), source)?;
    field.mesh.clone_from(&diagonal.mesh);
    Ok(field)
}

impl CellSource for WholeTensor {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let (order, diagonal, rest) = (
            self.1()?,
            self.0[0].known_cells(ids)?.to_f64(),
            self.0[1].known_cells(ids)?.to_f64(),
        );
        for ((output, diagonal), rest) in output
            .chunks_mut(72)
            .zip(diagonal.as_chunks().0)
            .zip(rest.as_chunks().0)
        {
            output.copy_from_slice(bytemuck::cast_slice(&order.tensor(*diagonal, *rest)));
        }
        Ok(())
    }
}
