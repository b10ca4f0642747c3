//! A named array that is read only when asked.

mod convert;
mod forward;
mod gather;
mod granules;
mod pointwise;
mod select;

use std::{fmt, ops::Range, path::PathBuf, sync::Arc};

use fieldpack_array::{Array, DataType, NumberKind, Region, View, ViewMut, tile_shape};
use fieldpack_runtime::{Result, bail, ensure};

use crate::{
    Attributes, Grid, Meaning, Receiver, RefinedVariable, Role, Source, Sparse, Staggering, Steps,
    Tiling,
};

/// What a field's indices mean in space and time.
#[derive(Clone, Default)]
pub enum Placement {
    /// Nothing is known.
    #[default]
    Plain,
    /// `[x, y, z]` and perhaps a component, on a uniform grid.
    Uniform(Grid, Staggering),
    /// The same, showing one level of a refined mesh.
    Refined(RefinedVariable),
    /// Time, and then the axes of each step's field.
    Series(Steps),
}

/// A named array with a type, a shape, dimension names and attributes.
#[derive(Clone)]
pub struct Field {
    /// Its name in its dataset.
    pub name: String,
    /// What its numbers stand for.
    pub meaning: Meaning,
    /// The name of the mesh that it is on.
    pub mesh: Option<String>,
    /// The files or stores that it is read from, which no output may replace.
    pub inputs: Arc<[PathBuf]>,
    attrs: Attributes,
    data_type: DataType,
    shape: Vec<usize>,
    dims: Vec<String>,
    source: Arc<dyn Source>,
    pub(crate) placement: Placement,
}

/// The name of an axis of `count` components.
pub fn component_dim(count: usize) -> String {
    format!("component_{count}")
}

impl Field {
    /// A field whose dimensions are called `dim_0`, `dim_1` and so on.
    pub fn new(
        name: impl Into<String>,
        data_type: DataType,
        shape: &[usize],
        source: impl Source + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            meaning: Meaning::default(),
            mesh: None,
            inputs: Arc::default(),
            attrs: Attributes::new(),
            data_type,
            shape: shape.to_vec(),
            dims: (0..shape.len()).map(|axis| format!("dim_{axis}")).collect(),
            source: Arc::new(source),
            placement: Placement::Plain,
        }
    }

    /// A field that holds its values.
    pub fn from_array(name: impl Into<String>, array: Array) -> Self {
        let (data_type, shape) = (array.data_type(), array.shape().to_vec());
        Self::new(name, data_type, &shape, array)
    }

    /// Names the first dimensions.
    pub fn with_dims<S: Into<String>>(mut self, dims: impl IntoIterator<Item = S>) -> Self {
        self.dims
            .iter_mut()
            .zip(dims)
            .for_each(|(dim, name)| *dim = name.into());
        self
    }

    /// Replaces the attributes, and with them all of the meaning that attributes can declare.
    pub fn with_attrs(mut self, attrs: Attributes) -> Self {
        let declared = Meaning::declared_in(&attrs, self.data_type);
        self.meaning = Meaning {
            role: declared.role.max(self.meaning.role),
            unwritten: self.meaning.unwritten,
            record: self.meaning.record,
            ..declared
        };
        self.attrs = attrs;
        self
    }

    /// Adds an attribute.
    pub fn with_attr(mut self, name: &str, value: impl Into<serde_json::Value>) -> Self {
        let mut attrs = std::mem::take(&mut self.attrs);
        attrs.insert(name.into(), value.into());
        self.with_attrs(attrs)
    }

    /// Removes an attribute, if it has it.
    pub fn without_attr(mut self, name: &str) -> Self {
        let mut attrs = std::mem::take(&mut self.attrs);
        attrs.shift_remove(name);
        self.with_attrs(attrs)
    }

    /// Drops the attributes and the meaning, for values that have become another quantity.
    pub fn undescribed(self) -> Self {
        Self {
            attrs: Attributes::new(),
            meaning: Meaning::default(),
            ..self
        }
    }

    /// Takes another field's name, attributes, meaning, mesh and inputs.
    pub fn described_as(self, other: &Self) -> Self {
        Self {
            name: other.name.clone(),
            attrs: other.attrs.clone(),
            meaning: other.meaning.clone(),
            mesh: other.mesh.clone(),
            inputs: other.inputs.clone(),
            ..self
        }
    }

    /// Says that the axes are `[x, y, z]` of `grid`, and perhaps a component.
    pub fn on_grid(self, grid: Grid, staggering: Staggering) -> Result<Self> {
        let fits = self.shape.starts_with(&grid.shape) && self.shape.len() <= 4;
        ensure!(
            fits,
            Damaged,
            "{} has shape {:?}, but its grid has {:?}",
            self.name,
            self.shape,
            grid.shape
        );
        ensure!(
            self.shape
                .get(3)
                .is_none_or(|count| (1..=1 << 20).contains(count)),
            Unsupported,
            "{} has shape {:?}, outside the limits of 1 to 2^20 components",
            self.name,
            self.shape
        );
        Ok(Self {
            placement: Placement::Uniform(grid, staggering),
            ..self.with_spatial_dims()
        })
    }

    pub(crate) fn with_spatial_dims(self) -> Self {
        let component = self.shape.get(3).map(|&count| component_dim(count));
        self.with_dims(
            ["x", "y", "z"]
                .map(String::from)
                .into_iter()
                .chain(component),
        )
    }

    /// The type of the values.
    pub fn data_type(&self) -> DataType {
        self.data_type
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The name of each axis.
    pub fn dims(&self) -> &[String] {
        &self.dims
    }

    /// What the indices mean.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// The attributes, as its source has them.
    pub fn attrs(&self) -> &Attributes {
        &self.attrs
    }

    /// Those of its physical values.
    pub fn units(&self) -> Option<&str> {
        self.meaning.units.as_deref()
    }

    /// The size of all its values in bytes.
    pub fn byte_size(&self) -> u64 {
        self.shape
            .iter()
            .map(|&length| length as u64)
            .product::<u64>()
            * self.data_type.size() as u64
    }

    /// As [`Field::byte_size`], but a refined variable counts only its leaves.
    pub fn stored_size(&self) -> u64 {
        match &self.placement {
            Placement::Refined(variable) => {
                let row_size = self.components() * self.data_type.size();
                (variable.mesh.leaf_count as u64).saturating_mul(row_size as u64)
            }
            _ => self.byte_size(),
        }
    }

    /// The same field with its values in memory, for reading them more than once.
    pub fn loaded(&self) -> Result<Self> {
        if let Placement::Refined(variable) = &self.placement {
            return Ok(self.showing(variable.loaded()?));
        }
        let mut values = Array::default();
        self.read_reusing(&Region::whole(&self.shape), &mut values)?;
        Ok(Self {
            source: Arc::new(values),
            ..self.clone()
        })
    }

    /// The last axis, if it counts the components of a vector or a tensor.
    pub fn component_axis(&self) -> Option<usize> {
        let axis = self.shape.len().checked_sub(1)?;
        (self.dims[axis] == component_dim(self.shape[axis])).then_some(axis)
    }

    /// How many components each value has.
    pub fn components(&self) -> usize {
        self.component_axis().map_or(1, |axis| self.shape[axis])
    }

    /// The components that a region of it holds.
    pub fn components_in(&self, region: &Region) -> Range<usize> {
        self.component_axis()
            .map_or(0..1, |axis| region.range(axis))
    }

    /// The source's order of axes, but with the component slowest, so that each one's values lie
    /// together.
    pub fn planar_axes(&self) -> Vec<usize> {
        let mut axes = self.tiling().axes;
        axes.sort_by_key(|&axis| Some(axis) != self.component_axis());
        axes
    }

    /// Whether its values are labels or counts, which must be neither averaged nor rounded.
    pub fn is_categorical(&self) -> bool {
        !matches!(
            self.data_type.kind(),
            NumberKind::Float | NumberKind::Complex
        ) || self.meaning.role == Role::Category
    }

    /// The grid that its `[x, y, z]` refer to.
    pub fn grid(&self) -> Result<Grid> {
        match &self.placement {
            Placement::Uniform(grid, _) => Ok(*grid),
            Placement::Refined(variable) => Ok(variable.mesh.levels.grid(variable.level)),
            Placement::Series(_) => self.at_step(0)?.grid(),
            Placement::Plain => bail!(Usage, "{} is not on a spatial grid", self.name),
        }
    }

    /// How the source keeps the values.
    pub fn tiling(&self) -> Tiling {
        let rank = self.shape.len();
        self.source.tiling().unwrap_or_else(|| Tiling {
            granule: vec![1; rank],
            axes: (0..rank).collect(),
        })
    }

    /// Whether most of it is known to be fill.
    pub fn is_sparse(&self) -> bool {
        self.source.as_sparse().is_some()
    }

    /// For a sparse field, see [`Sparse::occupied`].
    pub fn occupied(&self, tile: &[usize]) -> Result<Option<Vec<Vec<usize>>>> {
        self.source
            .as_sparse()
            .map(|sparse| sparse.occupied(&Region::whole(&self.shape), tile))
            .transpose()
    }

    /// Regions of about `bytes` that cover the field, or all of it but fill, and are cheap to read.
    pub fn tiles(&self, bytes: usize) -> Result<Box<dyn Iterator<Item = Region> + Send>> {
        let Tiling { granule, axes } = self.tiling();
        let whole = Region::whole(&self.shape);
        Ok(match self.occupied(&granule)? {
            Some(cells) => Box::new(
                cells
                    .into_iter()
                    .map(move |cell| Region::cell(&cell, &granule).intersect(&whole)),
            ),
            None => Box::new(whole.tiles(&tile_shape(
                &granule,
                &self.shape,
                &axes,
                bytes / self.data_type.size(),
            ))),
        })
    }

    /// The smallest box of whole `chunk`s by which the field is read without much waste, as far as
    /// `most` elements allow. `shape` is the field's own, or one that it may grow to.
    pub fn tile_of_chunks(&self, chunk: &[usize], shape: &[usize], most: usize) -> Vec<usize> {
        /// A tile that is so many granules long cuts through few of them.
        const MANY: usize = 16;
        const AFFORDABLE_BYTES: usize = 16 << 20;
        let Tiling { mut granule, axes } = self.tiling();
        if let Some(axis) = self.component_axis() {
            granule[axis] = shape[axis];
        }
        let within_shape = |lengths: Vec<usize>| -> Vec<usize> {
            lengths
                .into_iter()
                .zip(shape)
                .map(|(length, &limit)| length.min(limit))
                .collect()
        };
        let tile = tile_shape(chunk, &within_shape(granule.clone()), &axes, most);

        // A granule that two tiles share is read for each, so tiles grow until their edges fall
        // between granules.
        let aligned = |(&side, &granule): (&usize, &usize)| {
            let mut multiples = (1..MANY).map(|count| side * count);
            multiples
                .find(|length| length % granule.max(1) == 0)
                .unwrap_or(MANY * side)
        };
        let wanted = within_shape(tile.iter().zip(&granule).map(aligned).collect());
        let affordable =
            (AFFORDABLE_BYTES / self.data_type.size()).max(4 * tile.iter().product::<usize>());
        tile_shape(&tile, &wanted, &axes, most.min(affordable))
    }

    /// Fills `output`, which may have any strides, with a region of its shape.
    pub fn read_into(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let (name, layout) = (&self.name, output.layout());
        self.check(region)?;
        ensure!(
            layout.data_type == self.data_type,
            Usage,
            "{name} holds {}, not {}",
            self.data_type,
            layout.data_type
        );
        ensure!(
            layout.shape == region.shape,
            Usage,
            "the output has shape {:?}, not {:?}",
            layout.shape,
            region.shape
        );
        if region.is_empty() {
            Ok(())
        } else {
            self.source.read(region, output)
        }
    }

    /// As [`Field::read_into`] for all of it, calling `proceed` between large pieces so that an
    /// error from that can stop the work.
    pub fn read_all_into(
        &self,
        output: &mut ViewMut,
        mut proceed: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        const PIECE_BYTES: usize = 256 << 20;
        let whole = Region::whole(&self.shape);
        if self.byte_size() <= PIECE_BYTES as u64 || output.layout().shape != self.shape {
            return self.read_into(&whole, output);
        }
        let piece = tile_shape(
            &self.tiling().granule,
            &self.shape,
            &output.layout().axes(),
            PIECE_BYTES / self.data_type.size(),
        );
        whole.tiles(&piece).try_for_each(|piece| {
            self.read_into(&piece, &mut output.region(&piece))
                .and_then(|()| proceed())
        })
    }

    fn check(&self, region: &Region) -> Result<()> {
        let Region { start, shape } = region;
        let (name, own) = (&self.name, &self.shape);
        ensure!(
            region.is_within(own),
            OutOfRange,
            "{shape:?} values from {start:?} are outside {name} of shape {own:?}"
        );
        Ok(())
    }

    /// Makes `array` a region, in the source's own order of axes, which is the fastest to read.
    pub fn read_reusing(&self, region: &Region, array: &mut Array) -> Result<()> {
        self.check(region)?;
        array.reuse(self.data_type, &region.shape, &self.tiling().axes)?;
        self.read_into(region, &mut array.view_mut())
    }

    /// A region where it lies, if the field is in memory.
    pub fn view(&self, region: &Region) -> Option<View<'_>> {
        let values = self
            .source
            .in_memory()
            .filter(|_| region.is_within(&self.shape))?;
        Some(values.view().region(region))
    }

    /// A region in C order.
    pub fn read(&self, region: &Region) -> Result<Array> {
        self.check(region)?;
        let mut array = Array::zeros(self.data_type, &region.shape)?;
        self.read_into(region, &mut array.view_mut())
            .map(|()| array)
    }

    /// All of it, in C order.
    pub fn read_all(&self) -> Result<Array> {
        self.read(&Region::whole(&self.shape))
    }
}

impl fmt::Debug for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Field({:?}, {}, {:?})",
            self.name, self.data_type, self.shape
        )
    }
}
