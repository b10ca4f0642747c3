//! A texture's format and shape, which are settled before any value is read.

use fieldpack_array::{DataType, NumberKind};
use fieldpack_dataset::{Field, Grid, Placement, Staggering};
use fieldpack_runtime::{Result, bail, ensure};

use crate::{
    MAX_CHANNELS,
    format::{ArrayElement, BlockFormat, Storage, ViewFormat},
    geometry::Geometry,
    options::TextureOptions,
};

const SPATIAL_DIMS: [&str; 3] = ["x", "y", "z"];

/// A texture's format and shape.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The format as it was named, which may be [`ViewFormat::NONE`].
    pub format: ViewFormat,
    /// How the texels are stored.
    pub storage: Storage,
    /// The channels of a texel.
    pub channels: usize,
    /// The field's components, which go into the first channels.
    pub components: usize,
    /// How the texture is addressed.
    pub geometry: Geometry,
    /// Which of the field's axes lies along each of the texture's x, y and z.
    pub axes: [Option<usize>; 3],
    /// The field's lengths along x, y and z, without padding.
    pub shape: [usize; 3],
    /// The number of mip levels, including the first.
    pub levels: usize,
    /// Whether the values are labels, which are neither averaged nor stretched.
    pub categorical: bool,
    /// Whether the logarithm of the values is stored.
    pub(crate) log: bool,
    /// The number of the field's axes, apart from that of its components.
    pub(crate) rank: usize,
    pub(crate) location: Option<Location>,
}

/// Where in space a field's values are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Location {
    pub grid: Grid,
    pub staggering: Staggering,
}

impl Location {
    fn of(field: &Field) -> Result<Option<Self>> {
        Ok(match *field.placement() {
            Placement::Uniform(grid, staggering) => Some(Self { grid, staggering }),
            Placement::Refined(_) => Some(Self {
                grid: field.grid()?,
                staggering: Staggering::Cell,
            }),
            _ => None,
        })
    }
}

/// Whether the field's last axis holds components. It does if its name says so. A short last axis
/// that is not x, y or z does too, unless the format has only one channel.
fn has_component_axis(field: &Field, format: ViewFormat) -> bool {
    if field.component_axis().is_some() {
        return true;
    }
    let is_short = matches!(field.shape(), [_, .., 2..=MAX_CHANNELS]);
    let is_spatial = field
        .dims()
        .last()
        .is_some_and(|dim| SPATIAL_DIMS.contains(&dim.as_str()));
    is_short && !is_spatial && format.channels() != Some(1)
}

/// Those of the field's first `rank` axes that are longer than 1, in the order of the texture's
/// axes.
///
/// Axes called x, y and z, or vx, vy and vz, come first. Others follow from the last, as in an
/// image.
fn long_axes(field: &Field, rank: usize) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..rank)
        .rev()
        .filter(|&axis| field.shape()[axis] > 1)
        .collect();
    axes.sort_by_key(|&axis| {
        let name = field.dims()[axis].trim_start_matches('v');
        let position = SPATIAL_DIMS.iter().position(|&dim| dim == name);
        position.unwrap_or(SPATIAL_DIMS.len())
    });
    axes
}

/// Compressed blocks are square, so a compressed line becomes an image.
fn choose_geometry(
    field: &Field,
    axis_count: usize,
    storage: Storage,
    options: &TextureOptions,
) -> Result<Geometry> {
    let name = &field.name;
    Ok(match axis_count {
        0 | 1 if options.layered => bail!(Usage, "{name} has too few axes for layers"),
        0 | 1 if storage.is_compressed() => Geometry::Image,
        0 | 1 => Geometry::Line,
        2 if !options.layered => Geometry::Image,
        2 if storage.is_compressed() => Geometry::LayeredImage,
        2 => Geometry::LayeredLine,
        3 if options.layered => Geometry::LayeredImage,
        3 => Geometry::Volume,
        _ => bail!(
            Usage,
            "{name} has shape {:?}, and a texture has three axes: select a region, such as 0 for \
             the first step",
            field.shape()
        ),
    })
}

/// Puts the long axes along x, y and z in turn, except that layers always lie along z.
fn assign_axes(long_axes: &[usize], geometry: Geometry) -> [Option<usize>; 3] {
    match *long_axes {
        [x, layers] if geometry.is_layered() => [Some(x), None, Some(layers)],
        _ => std::array::from_fn(|index| long_axes.get(index).copied()),
    }
}

impl Plan {
    pub(crate) fn new(field: &Field, format: ViewFormat, options: &TextureOptions) -> Result<Self> {
        let name = &field.name;
        let field_shape = field.shape();
        ensure!(
            field.data_type().kind() != NumberKind::Complex && !field_shape.contains(&0),
            Usage,
            "{name} is empty or complex, so it cannot be a texture"
        );
        let rank = field_shape.len() - usize::from(has_component_axis(field, format));
        let components = field_shape.get(rank).copied().unwrap_or(1);

        let storage = format.storage().unwrap_or(Storage::Plain(DataType::F32));
        // CUDA's arrays have 1, 2 or 4 channels.
        let channels = format
            .channels()
            .unwrap_or(components.next_power_of_two().min(MAX_CHANNELS));
        // BC1's alpha has one bit, so it cannot hold a component.
        let usable = channels - usize::from(storage == Storage::Block(BlockFormat::Bc1));
        ensure!(
            components <= usable,
            Usage,
            "{name} has {components} components, and {format} holds {usable}: choose one, or a \
             wider format"
        );

        let long_axes = long_axes(field, rank);
        let geometry = choose_geometry(field, long_axes.len(), storage, options)?;
        let axes = assign_axes(&long_axes, geometry);
        let mut plan = Self {
            format,
            storage,
            channels,
            components,
            geometry,
            axes,
            shape: axes.map(|axis| axis.map_or(1, |axis| field_shape[axis])),
            levels: 1,
            categorical: field.is_categorical() && !field.meaning.packing.is_scaled(),
            log: options.log,
            rank,
            location: Location::of(field)?,
        };
        if options.mipmaps {
            plan.levels = plan.full_chain_length();
        }
        Ok(plan)
    }

    /// The levels that it takes to halve the longest filtered axis down to one texel.
    fn full_chain_length(&self) -> usize {
        let filtered = &self.extent(0)[..self.geometry.rank()];
        let longest = filtered.iter().max().unwrap_or(&1);
        1 + longest.ilog2() as usize
    }

    /// A level's texels along x, y and z.
    ///
    /// The first level is padded to whole blocks, by repeating the field's edges.
    pub fn extent(&self, level: usize) -> [usize; 3] {
        let side = self.storage.block_size();
        let [x, y, z] = self.shape;
        let mut extent = [x.next_multiple_of(side), y.next_multiple_of(side), z];
        for length in &mut extent[..self.geometry.rank()] {
            *length = (*length >> level).max(1);
        }
        extent
    }

    /// A level's blocks along x, y and z. Without compression, a block is one texel.
    pub fn blocks(&self, level: usize) -> [usize; 3] {
        let side = self.storage.block_size();
        let [x, y, z] = self.extent(level);
        [x.div_ceil(side), y.div_ceil(side), z]
    }

    /// The element of a CUDA array that holds one block.
    pub fn array_element(&self) -> ArrayElement {
        self.storage.array_element(self.channels)
    }

    /// The size of one block.
    pub fn block_bytes(&self) -> usize {
        self.array_element().size()
    }

    /// The size of one level.
    pub fn level_bytes(&self, level: usize) -> usize {
        self.blocks(level).iter().product::<usize>() * self.block_bytes()
    }

    /// The size of all levels.
    pub fn bytes(&self) -> usize {
        (0..self.levels).map(|level| self.level_bytes(level)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{in_format, only_plan, zeros};

    #[test]
    fn named_axes_go_to_their_places_and_others_follow_an_image() {
        let options = in_format("f32");
        let image = zeros(&[5, 1, 7]).with_dims(["row", "time", "column"]);
        let plan = only_plan(&image, &options);
        assert_eq!(plan.geometry, Geometry::Image);
        assert_eq!(plan.axes, [Some(2), Some(0), None]);

        let velocities = zeros(&[5, 6, 7]).with_dims(["vx", "vz", "vy"]);
        assert_eq!(only_plan(&velocities, &options).shape, [5, 7, 6]);
    }

    #[test]
    fn a_short_last_axis_holds_components_unless_the_format_has_one_channel() {
        let field = zeros(&[5, 6, 3]).with_dims(["row", "column", "colour"]);
        let vectors = only_plan(&field, &TextureOptions::default());
        assert_eq!(vectors.components, 3);
        assert_eq!(vectors.channels, 4);
        assert_eq!(only_plan(&field, &in_format("u8")).shape, [3, 6, 5]);
        assert!(in_format("u8x2").plans(&field).is_err());
    }

    #[test]
    fn layers_lie_along_z() {
        let field = zeros(&[5, 9]).with_dims(["layer", "column"]);
        let layered = |name| {
            only_plan(
                &field,
                &TextureOptions {
                    layered: true,
                    ..in_format(name)
                },
            )
        };
        assert_eq!(layered("u8").geometry, Geometry::LayeredLine);
        assert_eq!(layered("u8").extent(0), [9, 1, 5]);
        assert_eq!(layered("bc4").geometry, Geometry::LayeredImage);
        assert_eq!(layered("bc4").extent(0), [12, 4, 5]);
    }

    #[test]
    fn a_mip_chain_halves_the_padded_extent() {
        let field = zeros(&[9, 6]).with_dims(["x", "y"]);
        let plan = only_plan(
            &field,
            &TextureOptions {
                mipmaps: true,
                ..in_format("bc4")
            },
        );
        let extents: Vec<_> = (0..plan.levels).map(|level| plan.extent(level)).collect();
        assert_eq!(extents, [[12, 8, 1], [6, 4, 1], [3, 2, 1], [1, 1, 1]]);
        assert_eq!(plan.bytes(), 8 * (6 + 2 + 1 + 1));
    }

    #[test]
    fn impossible_shapes_are_refused() {
        assert!(in_format("f32").plans(&zeros(&[5, 0])).is_err());
        assert!(in_format("f32").plans(&zeros(&[5; 4])).is_err());
        assert!(in_format("bc1").plans(&zeros(&[5, 5, 4])).is_err());
    }
}
