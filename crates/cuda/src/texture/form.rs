//! The forms in which a texture can be given to the driver.
//!
//! CUDA promises views of compressed blocks only in 2D, so other geometries have forms to fall back
//! on.

use fieldpack_texture::{Address, Geometry, Plan, Sampling, ViewFormat};

/// How a texture's format is given to the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// As the array's own format, with no view. For blocks that is a native BC array.
    Native,
    /// As a resource view.
    View,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Form {
    pub route: Route,
    /// The plan's geometry, or layers that stand in for a volume.
    pub geometry: Geometry,
}

impl Form {
    /// The forms that can hold a plan, best first. There is at least one.
    pub(super) fn candidates(plan: &Plan, sampling: Sampling) -> Vec<Self> {
        let only = |route| {
            vec![Self {
                route,
                geometry: plan.geometry,
            }]
        };
        if plan.format == ViewFormat::NONE {
            return only(Route::Native);
        }
        if !plan.storage.is_compressed() {
            return only(Route::View);
        }
        // A view's mip chain halves in blocks, so it suits only levels that are whole blocks.
        if plan.levels > 1 {
            return only(Route::Native);
        }
        let both_routes =
            |geometry| [Route::View, Route::Native].map(|route| Self { route, geometry });
        let mut forms = both_routes(plan.geometry).to_vec();
        // Layers cannot wrap or mirror.
        let [_, _, along_z] = sampling.address;
        if plan.geometry == Geometry::Volume && along_z == Address::Clamp {
            forms.extend(both_routes(Geometry::LayeredImage));
        }
        forms
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::{Array, DataType};
    use fieldpack_dataset::Field;
    use fieldpack_texture::{SamplingOptions, TextureOptions};

    use super::*;

    fn in_format(name: &str) -> TextureOptions {
        TextureOptions {
            format: Some(name.parse().unwrap()),
            ..TextureOptions::default()
        }
    }

    fn forms_of_a_volume(options: TextureOptions, address: Address) -> Vec<String> {
        let field = Field::from_array("test", Array::zeros(DataType::F32, &[8; 3]).unwrap());
        let plan = &options.plans(&field).unwrap()[0];
        let sampling = SamplingOptions {
            address: Some([address; 3]),
            ..Default::default()
        };
        let forms = Form::candidates(plan, sampling.checked(plan).unwrap());
        forms
            .iter()
            .map(|form| format!("{:?} {}", form.route, form.geometry.name()))
            .collect()
    }

    #[test]
    fn plain_texels_have_one_form() {
        assert_eq!(
            forms_of_a_volume(in_format("none"), Address::Clamp),
            ["Native 3D"]
        );
        assert_eq!(
            forms_of_a_volume(in_format("u8"), Address::Clamp),
            ["View 3D"]
        );
    }

    #[test]
    fn blocks_fall_back_to_native_arrays_and_then_to_layers() {
        let all = [
            "View 3D",
            "Native 3D",
            "View 2D layered",
            "Native 2D layered",
        ];
        assert_eq!(forms_of_a_volume(in_format("bc4"), Address::Clamp), all);
        assert_eq!(forms_of_a_volume(in_format("bc4"), Address::Wrap), all[..2]);
        let mipmapped = TextureOptions {
            mipmaps: true,
            ..in_format("bc4")
        };
        assert_eq!(forms_of_a_volume(mipmapped, Address::Clamp), ["Native 3D"]);
    }
}
