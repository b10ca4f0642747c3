//! All that is known of a texture apart from its texels, which may be on the host or on a GPU.

use fieldpack_dataset::{Field, number};
use serde::{Serialize, Serializer};

use crate::{
    MAX_CHANNELS,
    accuracy::with_conversion_to_float,
    format::ViewFormat,
    geometry::Geometry,
    plan::Plan,
    sampling::Sampling,
    scaling::{Fit, Scaling},
};

/// The errors of a texture's first level.
#[derive(Clone, Copy, Debug, Default)]
pub struct Errors {
    /// The largest error that a decoder may give, in the field's units. It leaves out the rounding
    /// of normalised integers to `f32`, which [`Description::new`] adds.
    pub largest: f64,
    /// The sum of the errors' squares, with each error divided by its component's [`Fit::peaks`].
    pub squares: f64,
}

impl Errors {
    pub(crate) fn merge(&mut self, other: Self) {
        self.largest = self.largest.max(other.largest);
        self.squares += other.squares;
    }

    /// Takes in the errors of another decoder. They count for the bound, but not for the PSNR.
    pub(crate) fn allow_for(&mut self, other: Self) {
        self.largest = self.largest.max(other.largest);
    }
}

/// A texture's format, shape, scaling and measured quality.
#[derive(Clone, Debug)]
pub struct Description {
    /// The format and the shape.
    pub plan: Plan,
    /// What restores the field's values.
    pub scaling: Scaling,
    /// How many values were NaN, infinite, fill markers, or not positive under the logarithm.
    pub missing: u64,
    /// A bound on the error of the other values, in the field's units. It holds for whatever a GPU
    /// may return for a texel of the first level.
    pub max_error: f64,
    /// The peak signal-to-noise ratio in dB, with each component's range as its peak.
    pub psnr: f64,
    pub(crate) name: String,
    units: Option<String>,
}

/// What a user of a texture needs to know. It serialises to the keys that
/// docs/reference/textures.md lists.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TextureInfo {
    /// The field's name.
    pub variable: String,
    /// The field's units.
    pub units: Option<String>,
    /// The format.
    pub format: ViewFormat,
    /// How the texture is addressed.
    pub geometry: Geometry,
    /// The indices that a point of the field has.
    pub rank: usize,
    /// Which of the field's axes lies along each of x, y and z.
    pub axes: [Option<usize>; 3],
    /// The lengths along x, y and z, without padding.
    pub shape: [usize; 3],
    /// The lengths along x, y and z, with padding.
    pub extent: [usize; 3],
    /// On a spatial grid: xmin, ymin, zmin, xmax, ymax and zmax.
    #[serde(rename = "box")]
    pub bounding_box: Option<[f64; 6]>,
    /// The number of mip levels.
    pub levels: usize,
    /// The size of all levels.
    pub bytes: usize,
    /// Each component's scale.
    pub scale: Vec<f64>,
    /// Each component's offset.
    pub offset: Vec<f64>,
    /// Whether the logarithm is stored.
    pub log: bool,
    /// See [`Description::missing`].
    pub missing: u64,
    /// See [`Description::max_error`].
    #[serde(serialize_with = "number_or_word")]
    pub max_error: f64,
    /// See [`Description::psnr`]. It is infinite if nothing was lost.
    #[serde(serialize_with = "number_or_word")]
    pub psnr: f64,
}

/// JSON has no NaN or infinity, so those are written as words.
#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde's signature")]
fn number_or_word<S: Serializer>(value: &f64, output: S) -> Result<S::Ok, S::Error> {
    number(*value).serialize(output)
}

impl Description {
    /// Describes a field that has been converted.
    pub fn new(field: &Field, plan: Plan, fit: &Fit, errors: Errors) -> Self {
        let value_count = plan.shape.iter().product::<usize>() * plan.components;
        let measured_count = value_count as u64 - fit.ranges.missing;
        let mean_square = errors.squares / measured_count.max(1) as f64;
        Self {
            max_error: with_conversion_to_float(errors.largest, &plan, fit),
            plan,
            scaling: fit.scaling,
            missing: fit.ranges.missing,
            psnr: -10.0 * mean_square.log10(),
            name: field.name.clone(),
            units: field.units().map(String::from),
        }
    }

    /// Each component's scale, for what is fetched with `sampling`.
    pub fn scale(&self, sampling: &Sampling) -> [f64; MAX_CHANNELS] {
        let unit = sampling.integer_unit(&self.plan).unwrap_or(1.0);
        self.scaling.scale.map(|scale| scale / unit)
    }

    /// The indices that a point of the field has. A single value is treated as a line.
    pub(crate) fn index_count(&self) -> usize {
        self.plan.rank.max(1)
    }

    /// What a user needs to know in order to fetch with `sampling`.
    pub fn info(&self, sampling: &Sampling) -> TextureInfo {
        let plan = &self.plan;
        TextureInfo {
            variable: self.name.clone(),
            units: self.units.clone(),
            format: plan.format,
            geometry: plan.geometry,
            rank: self.index_count(),
            axes: plan.axes,
            shape: plan.shape,
            extent: plan.extent(0),
            bounding_box: plan.location.map(|location| location.grid.extent()),
            levels: plan.levels,
            bytes: plan.bytes(),
            scale: self.scale(sampling)[..plan.components].to_vec(),
            offset: self.scaling.offset[..plan.components].to_vec(),
            log: self.scaling.is_log(),
            missing: self.missing,
            max_error: self.max_error,
            psnr: self.psnr,
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{
        SamplingOptions, Texture,
        testing::{field_of, in_format},
    };

    #[test]
    fn the_info_serialises_to_the_documented_keys() {
        let field = field_of(&[1.0, f32::NAN, 3.0], &[3]);
        let description = Texture::new(&field, &in_format("u8")).unwrap().description;
        let sampling = SamplingOptions::default()
            .checked(&description.plan)
            .unwrap();
        let expected = concat!(
            r#"{"variable":"test","units":null,"format":"cudaResViewFormatUnsignedChar1","#,
            r#""geometry":"1D","rank":1,"axes":[0,null,null],"shape":[3,1,1],"extent":[3,1,1],"#,
            r#""box":null,"levels":1,"bytes":3,"scale":[2.0],"offset":[1.0],"log":false,"#,
            r#""missing":1,"max_error":2.384185791015625e-7,"psnr":"Infinity"}"#
        );
        assert_eq!(
            serde_json::to_string(&description.info(&sampling)).unwrap(),
            expected
        );
    }
}
