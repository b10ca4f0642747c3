//! Values at places on a sphere of triangles about the origin, such as the ionosphere.

use std::f64::consts::PI;

use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{Result, bail, ensure};
use glam::DVec3;

use crate::{Dataset, Field, Interpolation, Mesh, Placement, Point};

/// A point may be off the sphere by this share of its radius. One further off is surely not meant
/// to be moved straight onto it.
const MAX_HEIGHT: f64 = 0.1;
/// A point on a side may be this far outside both triangles, by rounding, in shares of them.
const ROUNDING: f64 = 1e-9;

/// Values at points, on any kind of mesh.
impl Dataset {
    /// As [`Field::at`], but also for a field on this dataset's triangles.
    ///
    /// There `Nearest` gives the value of the triangle that holds the point, or of its nearest
    /// node, and `Linear` blends its three nodes.
    pub fn values_at(
        &self,
        field: &Field,
        points: &[Point],
        method: Interpolation,
    ) -> Result<Array> {
        let Some(sphere) = self.sphere_under(field)? else {
            return field.at(points, method);
        };
        let spots: Vec<Spot> = points
            .iter()
            .map(|&point| sphere.locate(point))
            .collect::<Result<_>>()?;
        match field.placement() {
            Placement::Series(steps) => steps.read_each(|step| sphere.sample(step, &spots, method)),
            _ => sphere.sample(field, &spots, method),
        }
    }

    /// Whether a field is on a mesh of triangles.
    pub fn has_sphere_under(&self, field: &Field) -> bool {
        matches!(self.mesh_under(field), Some(Mesh::Triangles { .. }))
    }

    /// Reads the triangles that a field is on, if it is on any.
    pub fn sphere_under(&self, field: &Field) -> Result<Option<Sphere>> {
        match self.mesh_under(field) {
            Some(Mesh::Triangles { nodes, corners }) => Sphere::read(nodes, corners).map(Some),
            _ => Ok(None),
        }
    }

    fn mesh_under(&self, field: &Field) -> Option<&Mesh> {
        self.meshes.get(field.mesh.as_ref()?)
    }

    /// The point of the ionosphere at a magnetic latitude in degrees and a magnetic local time in
    /// hours. North is along z, noon along x, and dusk along y.
    pub fn point_in_ionosphere(&self, latitude: f64, local_time: f64) -> Result<Point> {
        ensure!(
            latitude.abs() <= 90.0 && local_time.is_finite(),
            Usage,
            "{latitude} and {local_time} are no latitude and local time"
        );
        let Mesh::Triangles { nodes, .. } = self.mesh("ionosphere")? else {
            bail!(
                Usage,
                "{}: its ionosphere is no mesh of triangles",
                self.name
            );
        };
        let first_node = nodes.slab(0)?.read_all()?.to_f64();
        let radius = first_node
            .iter()
            .map(|part| part * part)
            .sum::<f64>()
            .sqrt();
        let (sin_latitude, cos_latitude) = latitude.to_radians().sin_cos();
        let (sin_longitude, cos_longitude) = (PI * (local_time / 12.0 - 1.0)).sin_cos();
        let direction = DVec3::new(
            cos_latitude * cos_longitude,
            cos_latitude * sin_longitude,
            sin_latitude,
        );
        Ok((radius * direction).into())
    }
}

/// A mesh of triangles about the origin, with an index to find them by.
pub struct Sphere {
    nodes: Vec<DVec3>,
    /// The three nodes of each.
    triangles: Vec<[usize; 3]>,
    /// For each of some equal bands of latitude from the north, the triangles that may reach it.
    bands: Vec<Vec<usize>>,
}

/// Where a point is on a [`Sphere`].
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    /// The index of the triangle that holds it.
    pub triangle: usize,
    /// The shares of its three nodes.
    weights: DVec3,
}

impl Sphere {
    fn read(nodes: &Field, corners: &Field) -> Result<Self> {
        let coordinates = nodes.read_all()?.to_f64();
        let nodes: Vec<DVec3> = coordinates.chunks_exact(3).map(DVec3::from_slice).collect();
        let numbers = corners.read_all()?.to_f64();
        let triangles: Vec<[usize; 3]> = numbers
            .as_chunks()
            .0
            .iter()
            .map(|corners| corners.map(|node| node as usize))
            .collect();
        ensure!(
            !triangles.is_empty()
                && triangles
                    .as_flattened()
                    .iter()
                    .all(|&node| node < nodes.len()),
            Damaged,
            "the triangles are not those of their nodes"
        );
        let mut sphere = Self {
            bands: vec![Vec::new(); triangles.len().isqrt()],
            nodes,
            triangles,
        };
        for triangle in 0..sphere.triangles.len() {
            let corners = sphere.corners_of(triangle);
            let centre: DVec3 = corners.iter().sum();
            let angles = corners.map(|corner| corner.angle_between(centre));
            let reach = DVec3::from(angles).max_element() + ROUNDING;
            let colatitude = centre.angle_between(DVec3::Z);
            for band in sphere.band_at(colatitude - reach)..=sphere.band_at(colatitude + reach) {
                sphere.bands[band].push(triangle);
            }
        }
        Ok(sphere)
    }

    fn corners_of(&self, triangle: usize) -> [DVec3; 3] {
        self.triangles[triangle].map(|node| self.nodes[node])
    }

    fn band_at(&self, colatitude: f64) -> usize {
        let band = (colatitude / PI * self.bands.len() as f64) as usize;
        band.min(self.bands.len() - 1)
    }

    /// Where a point is, which must be near the sphere.
    fn locate(&self, point: Point) -> Result<Spot> {
        let ray = DVec3::from(point);
        let radius = self.nodes[0].length();
        ensure!(
            (ray.length() / radius - 1.0).abs() <= MAX_HEIGHT,
            OutOfRange,
            "{point:?} is not in the ionosphere, whose radius is {radius:.0} m"
        );
        match self.find(point, &[]) {
            Some(spot) => Ok(spot),
            None => bail!(OutOfRange, "no triangle holds {point:?}"),
        }
    }

    /// Where the ray from the origin in a direction meets the triangles, if it does.
    ///
    /// The triangles of `nearby` spots are tried first. That saves the search for most pixels of a
    /// picture.
    pub fn find(&self, direction: Point, nearby: &[Option<Spot>]) -> Option<Spot> {
        let ray = DVec3::from(direction);
        let mut guesses = nearby.iter().flatten();
        if let Some(spot) = guesses.find_map(|guess| self.spot_in(guess.triangle, ray)) {
            return Some(spot);
        }
        let band = &self.bands[self.band_at(ray.angle_between(DVec3::Z))];
        band.iter()
            .find_map(|&triangle| self.spot_in(triangle, ray))
    }

    fn spot_in(&self, triangle: usize, ray: DVec3) -> Option<Spot> {
        let [a, b, c] = self.corners_of(triangle);
        // A node's share is the volume between the ray and the side across from it.
        let volumes = DVec3::new(
            ray.dot(b.cross(c)),
            ray.dot(c.cross(a)),
            ray.dot(a.cross(b)),
        );
        let weights = volumes / volumes.element_sum();
        let is_ahead = ray.dot(a + b + c) > 0.0;
        let is_inside = weights.cmpge(DVec3::splat(-ROUNDING)).all();
        (is_ahead && is_inside).then_some(Spot { triangle, weights })
    }

    /// Whether a field that is no series has a row for each node, and not for each triangle.
    pub fn is_on_nodes(&self, field: &Field) -> bool {
        field.shape().first() == Some(&self.nodes.len())
    }

    /// A row for each spot, of a field that is no series.
    pub fn sample(&self, field: &Field, spots: &[Spot], method: Interpolation) -> Result<Array> {
        let is_by_node = self.is_on_nodes(field);
        ensure!(
            is_by_node || field.shape().first() == Some(&self.triangles.len()),
            Usage,
            "{} has no row for each node or triangle",
            field.name
        );
        ensure!(
            method == Interpolation::Nearest || !field.is_categorical(),
            Usage,
            "{} holds categories, which cannot be interpolated",
            field.name
        );
        let rows_at = |spot: &Spot| {
            if is_by_node {
                self.triangles[spot.triangle]
            } else {
                [spot.triangle; 3]
            }
        };
        let shape = [&[spots.len()], &field.shape()[1..]].concat();
        let width: usize = shape[1..].iter().product();
        let stored = field.read_all()?;

        if method == Interpolation::Nearest {
            let row_size = width * stored.data_type().size();
            let mut picked = Array::zeros(stored.data_type(), &shape)?;
            for (place, spot) in spots.iter().enumerate() {
                let row = rows_at(spot)[spot.weights.max_position()];
                let bytes = &stored.bytes()[row * row_size..][..row_size];
                picked.bytes_mut()[place * row_size..][..row_size].copy_from_slice(bytes);
            }
            return Ok(picked);
        }
        let stored = stored.to_f64();
        let mut blended = Array::zeros(DataType::F64, &shape)?;
        for (index, value) in blended.values_mut::<f64>().iter_mut().enumerate() {
            let spot = &spots[index / width];
            let corners = rows_at(spot).map(|row| stored[row * width + index % width]);
            // Rounding in the weights would make noise of a constant.
            *value = if corners == [corners[0]; 3] {
                corners[0]
            } else {
                spot.weights.dot(corners.into())
            };
        }
        Ok(blended)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    /// An octahedron, whose nodes are at 2 on each axis.
    fn octahedron() -> Dataset {
        let nodes = [
            DVec3::X,
            -DVec3::X,
            DVec3::Y,
            -DVec3::Y,
            DVec3::Z,
            -DVec3::Z,
        ];
        let nodes = nodes.map(|node| (2.0 * node).to_array());
        let corners =
            (0..8u32).flat_map(|octant| [octant & 1, 2 + (octant >> 1 & 1), 4 + (octant >> 2)]);
        let corners: Vec<u32> = corners.collect();
        let mesh = Mesh::Triangles {
            nodes: Field::from_array("", Array::of(nodes.as_flattened(), &[6, 3]).unwrap()).into(),
            corners: Field::from_array("", Array::of(&corners, &[8, 3]).unwrap()).into(),
        };
        Dataset {
            meshes: [("ionosphere".into(), mesh)].into(),
            ..Dataset::default()
        }
    }

    fn values_at(values: &[f32], point: Point, method: Interpolation) -> Result<Vec<f64>> {
        let mut field = Field::from_array("", Array::vector(values));
        field.mesh = Some("ionosphere".into());
        Ok(octahedron().values_at(&field, &[point], method)?.to_f64())
    }

    #[test]
    fn nodes_are_blended_by_where_the_ray_meets_their_triangle() {
        let by_node = [1.0, 2.0, 4.0, 8.0, 16.0, 32.0];
        let point = [-4.0 / 7.0, 6.0 / 7.0, -12.0 / 7.0];
        let blend = (2.0 * 2.0 + 3.0 * 4.0 + 6.0 * 32.0) / 11.0;
        assert_close(
            &values_at(&by_node, point, Interpolation::Linear).unwrap(),
            &[blend],
        );
        assert_eq!(
            values_at(&by_node, point, Interpolation::Nearest),
            Ok(vec![32.0])
        );
        assert_eq!(
            values_at(&by_node, [0.0, 0.0, 2.0], Interpolation::Linear),
            Ok(vec![16.0])
        );

        let by_triangle = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
        assert_close(
            &values_at(&by_triangle, point, Interpolation::Linear).unwrap(),
            &[5.0],
        );
    }

    #[test]
    fn a_point_far_from_the_sphere_is_refused() {
        for point in [[0.0; 3], [3.0, 0.0, 0.0], [f64::NAN; 3]] {
            assert!(values_at(&[0.0; 6], point, Interpolation::Nearest).is_err());
        }
    }

    #[test]
    fn noon_is_along_x_and_dusk_along_y() {
        let point =
            |latitude, hour| DVec3::from(octahedron().point_in_ionosphere(latitude, hour).unwrap());
        assert!(point(0.0, 12.0).abs_diff_eq(2.0 * DVec3::X, 1e-12));
        assert!(point(-30.0, 18.0).abs_diff_eq(DVec3::new(0.0, 3f64.sqrt(), -1.0), 1e-12));
    }
}
