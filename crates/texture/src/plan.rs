//! A texture's format and shape, which follow from the field's description alone.

use fieldpack_array::{DataType, NumberKind};
use fieldpack_dataset::{Field, Grid, Placement, Staggering};
use fieldpack_runtime::{Result, bail, ensure, error};

use crate::{Scaling, Storage, ViewFormat};

/// What to make of a field.
#[derive(Clone, Debug, Default)]
pub struct TextureOptions {
    /// Without one, it is chosen by the two limits, and is float if there are none.
    pub format: Option<ViewFormat>,
    /// The most bytes. Alone, it chooses the most faithful format that fits.
    pub budget: Option<usize>,
    /// The largest error, in the field's units. It chooses the smallest format that keeps it.
    pub max_error: Option<f64>,
    /// Stores the logarithm. Values that are not positive then count as missing.
    pub log: bool,
    /// Adds levels of half the size, down to one texel.
    pub mipmaps: bool,
    /// Makes the last of the texture's axes count layers, which are not filtered across.
    pub layered: bool,
}

/// How a texture is addressed. Layers are along z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Geometry {
    Line,
    Image,
    Volume,
    LayeredLine,
    LayeredImage,
}

impl Geometry {
    /// The axes that are filtered, and halved in a mip chain.
    pub fn rank(self) -> usize {
        [1, 2, 3, 1, 2][self as usize]
    }

    /// Whether z counts layers.
    pub fn is_layered(self) -> bool {
        matches!(self, Self::LayeredLine | Self::LayeredImage)
    }

    /// As CUDA's documentation calls it.
    pub fn name(self) -> &'static str {
        ["1D", "2D", "3D", "1D layered", "2D layered"][self as usize]
    }
}

/// A texture's format and shape.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The format as it was named.
    pub format: ViewFormat,
    /// How that keeps its texels.
    pub storage: Storage,
    /// The channels of a texel.
    pub channels: usize,
    /// The channels that hold the field's components.
    pub components: usize,
    /// How it is addressed.
    pub geometry: Geometry,
    /// The field's axis along x, y and z.
    pub axes: [Option<usize>; 3],
    /// The field's lengths along those.
    pub shape: [usize; 3],
    /// The number of mip levels.
    pub levels: usize,
    /// Whether the values are labels, which are neither averaged nor stretched.
    pub categorical: bool,
    /// The number of the field's axes, components aside.
    pub(crate) rank: usize,
    pub(crate) grid: Option<(Grid, Staggering)>,
}

impl TextureOptions {
    /// The plans to try in turn, of which only one that is held to an error has several.
    pub fn plans(&self, field: &Field) -> Result<Vec<Plan>> {
        let limit = self.max_error.unwrap_or(0.0);
        ensure!(
            limit >= 0.0,
            Usage,
            "the error limit {limit} is not zero or more"
        );
        let mut plans =
            if self.format.is_none() && (self.budget.is_some() || self.max_error.is_some()) {
                let names: &[&str] = match Plan::new(field, ViewFormat::NONE, self)?.components {
                    1 => &["bc4", "u8", "u16", "f32"],
                    2 => &["bc5", "u8x2", "u16x2", "f32x2"],
                    3 => &["bc1", "bc7", "u8x4", "u16x4", "f32x4"],
                    _ => &["bc7", "u8x4", "u16x4", "f32x4"],
                };
                let mut plans = names
                    .iter()
                    .map(|name| Plan::new(field, name.parse()?, self))
                    .collect::<Result<Vec<_>>>()?;
                plans.retain(|plan| !plan.categorical || plan.storage.block_size() == 1);
                plans
            } else {
                vec![Plan::new(field, self.format.unwrap_or_default(), self)?]
            };
        let (budget, least) = (
            self.budget.unwrap_or(usize::MAX),
            plans.iter().map(Plan::bytes).min().unwrap_or(0),
        );
        plans.retain(|plan| plan.bytes() <= budget);
        ensure!(
            !plans.is_empty(),
            Usage,
            "{} takes at least {least} bytes, which is above the budget of {budget}",
            field.name
        );
        Ok(plans.split_off(if self.max_error.is_some() {
            0
        } else {
            plans.len() - 1
        }))
    }
}

impl Plan {
    fn new(field: &Field, format: ViewFormat, options: &TextureOptions) -> Result<Self> {
        let (name, shape) = (&field.name, field.shape());
        let is_real = field.data_type().kind() != NumberKind::Complex && !shape.contains(&0);
        ensure!(
            is_real,
            Usage,
            "{name} is empty or complex, so it cannot be a texture"
        );
        let is_short = matches!(shape, [_, .., 2..=4])
            && !["x", "y", "z"].contains(&&*field.dims()[shape.len() - 1]);
        let is_vector =
            field.component_axis().is_some() || is_short && format.channels() != Some(1);
        let (rank, components) = if is_vector {
            (shape.len() - 1, shape[shape.len() - 1])
        } else {
            (shape.len(), 1)
        };

        let storage = format.storage().unwrap_or(Storage::Plain(DataType::F32));
        let channels = format
            .channels()
            .unwrap_or(components.next_power_of_two().min(4));
        // BC1's alpha has one bit.
        let usable = if matches!(storage, Storage::Block { family: 1, .. }) {
            3
        } else {
            channels
        };
        ensure!(
            components <= usable,
            Usage,
            "{name} has {components} components, and {format} holds {usable}: choose one, or a wider format"
        );

        // Axes called x, y and z go there. Others are taken from the last, as in an image.
        let mut long: Vec<usize> = (0..rank).rev().filter(|&axis| shape[axis] > 1).collect();
        long.sort_by_key(|&axis| {
            ["x", "y", "z"]
                .iter()
                .position(|own| field.dims()[axis].trim_start_matches('v') == *own)
                .unwrap_or(3)
        });
        let has_blocks = storage.block_size() > 1;
        let (geometry, axes) = match (&long[..], options.layered) {
            (&[x, z], true) => (
                if has_blocks {
                    Geometry::LayeredImage
                } else {
                    Geometry::LayeredLine
                },
                [Some(x), None, Some(z)],
            ),
            (&[x, y, z], layered) => (
                if layered {
                    Geometry::LayeredImage
                } else {
                    Geometry::Volume
                },
                [x, y, z].map(Some),
            ),
            (&[x, y], false) => (Geometry::Image, [Some(x), Some(y), None]),
            ([] | [_], false) => (
                if has_blocks {
                    Geometry::Image
                } else {
                    Geometry::Line
                },
                [long.first().copied(), None, None],
            ),
            ([] | [_], true) => bail!(Usage, "{name} has too few axes for layers"),
            _ => {
                return Err(error!(
                    Usage,
                    "{name} has shape {shape:?}, and a texture has three axes: select a region, such as 0 for the first step"
                ));
            }
        };
        let grid = match field.placement() {
            Placement::Uniform(grid, staggering) => Some((*grid, *staggering)),
            Placement::Refined(_) => Some((field.grid()?, Staggering::Cell)),
            _ => None,
        };
        let shape = axes.map(|axis| axis.map_or(1, |axis| shape[axis]));
        let categorical = field.is_categorical() && !field.meaning.packing.is_scaled();
        let mut plan = Self {
            format,
            storage,
            channels,
            components,
            geometry,
            axes,
            shape,
            levels: 1,
            categorical,
            rank,
            grid,
        };
        if options.mipmaps {
            plan.levels += plan.extent(0)[..geometry.rank()]
                .iter()
                .map(|n| n.ilog2())
                .max()
                .unwrap_or(0) as usize;
        }
        Ok(plan)
    }

    /// The texels of a level. The first is whole blocks, with the field's edges repeated.
    pub fn extent(&self, level: usize) -> [usize; 3] {
        [0, 1, 2].map(|axis| {
            let length = self.shape[axis].next_multiple_of(if axis < 2 {
                self.storage.block_size()
            } else {
                1
            });
            if axis < self.geometry.rank() {
                (length >> level).max(1)
            } else {
                length
            }
        })
    }

    /// The blocks of a level. Without block compression, those are its texels.
    pub fn blocks(&self, level: usize) -> [usize; 3] {
        let ([x, y, z], side) = (self.extent(level), self.storage.block_size());
        [x.div_ceil(side), y.div_ceil(side), z]
    }

    /// The type and the number of the elements that hold one block or texel.
    pub fn array(&self) -> (DataType, usize) {
        self.format
            .array()
            .unwrap_or((DataType::F32, self.channels))
    }

    /// The size of one block or texel.
    pub fn block_bytes(&self) -> usize {
        self.array().0.size() * self.array().1
    }

    /// The size of one level.
    pub fn level_bytes(&self, level: usize) -> usize {
        self.blocks(level).iter().product::<usize>() * self.block_bytes()
    }

    /// The size of all levels.
    pub fn bytes(&self) -> usize {
        (0..self.levels).map(|level| self.level_bytes(level)).sum()
    }

    /// The field as it is converted, in f32 or f64, and its axes in the order that puts components
    /// fastest in memory, and then x, y and z.
    pub fn source(&self, field: &Field) -> Result<(Field, Vec<usize>)> {
        let field = &Scaling::readable(field)?;
        let is_narrow = field.data_type() == DataType::F32 || field.data_type().size() < 4;
        let unused = (0..self.rank).filter(|&axis| !self.axes.contains(&Some(axis)));
        let order = unused
            .chain(self.axes.iter().rev().flatten().copied())
            .chain(self.rank..field.shape().len());
        Ok((
            field.converted(if is_narrow {
                DataType::F32
            } else {
                DataType::F64
            })?,
            order.collect(),
        ))
    }
}
