//! Fields that are computed from others, value by value.

use std::sync::Arc;

use fieldpack_array::{
    Array, DataType, NumberKind, Region, Selection, Slice, View, ViewMut, tile_shape,
};
use fieldpack_runtime::{Result, ensure};

use super::{Field, Placement, Source, Tiling, component_dim};
use crate::{CellSource, RefinedVariable, Staggering, Steps};

/// Takes the components of all inputs in turn, and gives those of the result.
type Formula = Arc<dyn Fn(&[f64], &mut [f64]) + Send + Sync>;

/// The places that are computed at a time.
const BATCH: usize = 1 << 17;

impl Field {
    /// A field of `components` values of type `f64` that `formula` computes at each place, from the
    /// components of all `inputs` in turn. On a refined mesh it is computed for each cell, before
    /// any averaging. Staggered inputs are first moved to the cell centres.
    pub fn pointwise(
        name: &str,
        inputs: &[Self],
        components: usize,
        formula: impl Fn(&[f64], &mut [f64]) + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::pointwise_shared(name, inputs, components, &(Arc::new(formula) as Formula))
    }

    fn pointwise_shared(
        name: &str,
        inputs: &[Self],
        components: usize,
        formula: &Formula,
    ) -> Result<Self> {
        ensure!(!inputs.is_empty(), Usage, "{name} has no inputs");
        if let Placement::Series(Steps { series, .. }) = inputs[0].placement() {
            let (own, inputs, formula) = (name.to_owned(), inputs.to_vec(), formula.clone());
            return series.computed(move |step| {
                let inputs = inputs
                    .iter()
                    .map(|input| input.at_step(step))
                    .collect::<Result<Vec<_>>>()?;
                Self::pointwise_shared(&own, &inputs, components, &formula)
            });
        }
        let inputs = inputs
            .iter()
            .map(Self::cell_centred)
            .collect::<Result<Vec<_>>>()?;
        let places = |field: &Self| {
            field.shape[..field.component_axis().unwrap_or(field.shape.len())].to_vec()
        };
        let (first, mut shape) = (inputs[0].clone(), places(&inputs[0]));
        for input in &inputs {
            let alike = input.mesh == first.mesh
                && places(input) == shape
                && input.data_type.kind() != NumberKind::Complex;
            ensure!(
                alike,
                Usage,
                "{name} needs real values on one mesh, unlike {} and {}",
                first.name,
                input.name
            );
        }
        let files = inputs
            .iter()
            .flat_map(|input| input.inputs.iter().cloned())
            .collect();
        let source = Pointwise {
            inputs,
            rank: shape.len(),
            components,
            formula: formula.clone(),
        };
        let field = if let Placement::Refined(variable) = &first.placement {
            let vector = (components > 1).then_some(components);
            variable
                .mesh
                .variable(name, DataType::F64, vector, source)?
                .at_level(variable.level)?
        } else {
            let dims = first.dims[..shape.len()]
                .iter()
                .cloned()
                .chain([component_dim(components)]);
            shape.extend((components > 1).then_some(components));
            Self {
                placement: first.placement.clone(),
                ..Self::new(name, DataType::F64, &shape, source).with_dims(dims)
            }
        };
        Ok(Self {
            mesh: first.mesh,
            inputs: files,
            ..field
        })
    }

    /// The length of each vector.
    pub fn magnitude(&self) -> Result<Self> {
        let length = |vector: &[f64], length: &mut [f64]| {
            length[0] = vector.iter().map(|v| v * v).sum::<f64>().sqrt();
        };
        let field = Self::pointwise(
            &format!("|{}|", self.name),
            std::slice::from_ref(self),
            1,
            length,
        )?;
        Ok(self
            .units()
            .into_iter()
            .fold(field, |field, units| field.with_attr("units", units)))
    }

    /// One component of each vector, of the same type and at the same places.
    pub fn component(&self, index: usize) -> Result<Self> {
        let count = self.components();
        ensure!(
            index < count,
            OutOfRange,
            "{} has {count} components, so none is number {index}",
            self.name
        );
        if self.component_axis().is_none() {
            return Ok(self.clone());
        }
        let selected = self.select(&Selection(vec![
            Slice::Ellipsis,
            Slice::Index(index as isize),
        ]))?;
        let mut field = match &self.placement {
            Placement::Uniform(grid, Staggering::Cell) => {
                selected.on_grid(*grid, Staggering::Cell)?
            }
            Placement::Uniform(grid, staggering) => {
                selected.on_grid(*grid, Staggering::At(staggering.offsets(index)))?
            }
            Placement::Refined(RefinedVariable { mesh, level, .. }) => {
                let cells = OneComponent {
                    field: self.clone(),
                    index,
                };
                let variable = mesh.variable("", self.data_type, None, cells)?;
                variable.described_as(self).at_level(*level)?
            }
            _ => self
                .map_steps(move |step| step.component(index))
                .unwrap_or(Ok(selected))?,
        };
        (field.name, field.mesh) = (format!("{}[{index}]", self.name), self.mesh.clone());
        Ok(field)
    }
}

struct OneComponent {
    field: Field,
    index: usize,
}

impl CellSource for OneComponent {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let (rows, size) = (self.field.known_cells(ids)?, self.field.data_type.size());
        let parts = rows
            .bytes()
            .chunks(size)
            .skip(self.index)
            .step_by(self.field.components());
        output
            .chunks_mut(size)
            .zip(parts)
            .for_each(|(output, part)| output.copy_from_slice(part));
        Ok(())
    }
}

struct Pointwise {
    inputs: Vec<Field>,
    /// The number of axes before any component.
    rank: usize,
    components: usize,
    formula: Formula,
}

impl Pointwise {
    /// The results for `count` places. `read` gives an input's components for each in turn.
    fn evaluate(&self, count: usize, read: impl Fn(&Field) -> Result<Array>) -> Result<Vec<f64>> {
        let columns = self
            .inputs
            .iter()
            .map(|input| Ok((read(input)?.to_f64(), input.components())));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let (mut arguments, mut results) = (Vec::new(), vec![0.0; count * self.components]);
        for (place, result) in results.chunks_mut(self.components).enumerate() {
            arguments.clear();
            for (values, width) in &columns {
                arguments.extend_from_slice(&values[place * width..][..*width]);
            }
            (self.formula)(&arguments, result);
        }
        Ok(results)
    }
}

impl CellSource for Pointwise {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        output.copy_from_slice(bytemuck::cast_slice(
            &self.evaluate(ids.len(), |input| input.known_cells(ids))?,
        ));
        Ok(())
    }
}

impl Source for Pointwise {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let Tiling { granule, axes } = self.inputs[0].tiling();
        let axes: Vec<usize> = axes.into_iter().filter(|&axis| axis < self.rank).collect();
        let places: Region = region.ranges().take(self.rank).collect();
        let with_components =
            |tile: &Region, range: Option<_>| tile.ranges().chain(range).collect::<Region>();
        let wanted = region.ranges().nth(self.rank);
        for tile in places.tiles(&tile_shape(
            &granule[..self.rank],
            &self.inputs[0].shape,
            &axes,
            BATCH,
        )) {
            let read = |input: &Field| {
                input.read(&with_components(
                    &tile,
                    input.component_axis().map(|_| 0..input.components()),
                ))
            };
            let results = self.evaluate(tile.len(), read)?;
            let whole = Region::whole(&tile.shape);
            let all = with_components(&whole, wanted.clone().map(|_| 0..self.components));
            let results =
                View::of(&results, &all.shape)?.region(&with_components(&whole, wanted.clone()));
            output
                .region(&with_components(&tile, wanted.clone()).relative_to(region))
                .copy_from(&results);
        }
        Ok(())
    }
}
