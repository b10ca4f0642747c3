//! A polar cap of the ionosphere, laid flat with noon at the top and dawn to the right.
//!
//! A *place* is a point of that plane. Its distance from the origin is the angle from the pole, in
//! degrees. The value at a place is the one that [`Dataset::values_at`] gives there.

use std::str::FromStr;

use fieldpack::{
    Array, Dataset, Error, Field, Interpolation, Point, Result,
    support::{Sphere, Spot},
};
use glam::DVec2;

use crate::{choice::choose, missing::blank_markers};

/// The degrees from the pole to the rim, unless the user says otherwise.
pub(crate) const USUAL_RIM: f64 = 40.0;
/// A spot takes many times the memory of its value, so a picture is made in strips.
const ROWS_AT_A_TIME: usize = 128;

/// A polar cap of the ionosphere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hemisphere {
    /// The northern cap, seen from above.
    #[default]
    North,
    /// The southern cap, seen from the north through the Earth.
    South,
}

impl Hemisphere {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::North => "north",
            Self::South => "south",
        }
    }
}

impl FromStr for Hemisphere {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose(text, &[Self::North, Self::South], Self::name)
    }
}

/// The triangles of the ionosphere, as one hemisphere's picture sees them.
pub(crate) struct PolarCap {
    pub sphere: Sphere,
    pub hemisphere: Hemisphere,
}

impl PolarCap {
    /// Reads the mesh that a field of `step` is on, if that is one of triangles.
    pub fn under(field: &Field, step: &Dataset, hemisphere: Hemisphere) -> Result<Option<Self>> {
        let sphere = step.sphere_under(field)?;
        Ok(sphere.map(|sphere| Self { sphere, hemisphere }))
    }

    /// Where a place is on the mesh, if a triangle holds it.
    pub fn find(&self, place: DVec2) -> Option<Spot> {
        self.sphere.find(self.direction_of(place), &[])
    }

    /// The values of a scalar field in rows, from the bottom up, at the places that `across` and
    /// `up` give. Those that are more than `reach` degrees from the pole are NaN.
    pub fn read_rows(
        &self,
        scalar: &Field,
        across: &[f64],
        up: &[f64],
        reach: f64,
    ) -> Result<Vec<f64>> {
        let mut values = Vec::with_capacity(across.len() * up.len());
        for rows in up.chunks(ROWS_AT_A_TIME) {
            values.extend(self.read(scalar, &self.find_rows(across, rows, reach))?);
        }
        Ok(values)
    }

    fn find_rows(&self, across: &[f64], up: &[f64], reach: f64) -> Vec<Option<Spot>> {
        let mut spots: Vec<Option<Spot>> = Vec::with_capacity(across.len() * up.len());
        for &y in up {
            for &x in across {
                let place = DVec2::new(x, y);
                if place.length() > reach {
                    spots.push(None);
                    continue;
                }
                let earlier = |distance| spots[spots.len().checked_sub(distance)?];
                let to_the_left = earlier(1);
                let below = earlier(across.len());
                let direction = self.direction_of(place);
                spots.push(self.sphere.find(direction, &[to_the_left, below]));
            }
        }
        spots
    }

    /// The value of a scalar field at each spot, or NaN where there is none.
    pub fn read(&self, scalar: &Field, spots: &[Option<Spot>]) -> Result<Vec<f64>> {
        // A marker could no longer be told once it was blended with its neighbours.
        let mut stored = scalar.read_all()?.to_f64();
        blank_markers(&mut stored);
        let blanked = Field::from_array(&scalar.name, Array::vector(&stored));

        let method = if scalar.is_categorical() {
            Interpolation::Nearest
        } else {
            Interpolation::Linear
        };
        let found: Vec<Spot> = spots.iter().flatten().copied().collect();
        let sampled = self.sphere.sample(&blanked, &found, method)?;
        let mut values = vec![f64::NAN; spots.len()];
        let found_indices = (0..spots.len()).filter(|&index| spots[index].is_some());
        for (index, value) in found_indices.zip(sampled.to_f64()) {
            values[index] = value;
        }
        Ok(values)
    }

    /// The unit vector from the Earth's centre to a place.
    fn direction_of(&self, place: DVec2) -> Point {
        let (from_axis, along_axis) = place.length().to_radians().sin_cos();
        // x points to the Sun, which is up, and y to dusk, which is to the left.
        let horizontal = DVec2::new(place.y, -place.x).normalize_or_zero() * from_axis;
        let z = match self.hemisphere {
            Hemisphere::North => along_axis,
            Hemisphere::South => -along_axis,
        };
        [horizontal.x, horizontal.y, z]
    }
}

#[cfg(test)]
mod tests {
    use fieldpack::dataset::Mesh;
    use glam::DVec3;

    use super::*;
    use crate::testing::{array_field, dataset_of};

    /// One triangle, from the north pole to the equator at noon and at dusk, and a node for each value.
    fn octant(values: Array) -> (Dataset, Field) {
        let nodes = [DVec3::Z, DVec3::X, DVec3::Y].map(|node| node.to_array());
        let mesh = Mesh::Triangles {
            nodes: array_field("", &[3, 3], nodes.as_flattened()).into(),
            corners: array_field("", &[1, 3], &[0.0, 1.0, 2.0]).into(),
        };
        let mut dataset = dataset_of([]);
        dataset.meshes.insert("ionosphere".into(), mesh);
        let mut field = Field::from_array("values", values);
        field.mesh = Some("ionosphere".into());
        (dataset, field)
    }

    /// The values at dusk's side and at dawn's, 25° from the pole.
    fn afternoon_and_morning(values: Array, hemisphere: Hemisphere) -> Vec<f64> {
        let (dataset, field) = octant(values);
        let cap = PolarCap::under(&field, &dataset, hemisphere)
            .unwrap()
            .unwrap();
        cap.read_rows(&field, &[-15.0, 15.0], &[20.0], 40.0)
            .unwrap()
    }

    #[test]
    fn a_place_has_the_value_where_its_ray_meets_the_triangle() {
        let values = || Array::vector(&[0.0, 10.0, 100.0]);
        let north = afternoon_and_morning(values(), Hemisphere::North);
        // On the plane x + y + z = 1, the coordinates are the nodes' weights.
        let (sine, cosine) = 25f64.to_radians().sin_cos();
        let ray = DVec3::new(0.8 * sine, 0.6 * sine, cosine);
        let expected = (10.0 * ray.x + 100.0 * ray.y) / ray.element_sum();
        assert!((north[0] - expected).abs() < 1e-9);
        assert!(north[1].is_nan());
        assert!(afternoon_and_morning(values(), Hemisphere::South)[0].is_nan());
    }

    #[test]
    fn categories_and_markers_are_not_blended() {
        let value_of = |values| afternoon_and_morning(values, Hemisphere::North)[0];
        assert_eq!(value_of(Array::vector(&[1i32, 2, 3])), 1.0);
        assert!(value_of(Array::vector(&[1.0, 2.0, -9999.0])).is_nan());
    }
}
