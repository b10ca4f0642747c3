//! A polar cap of the ionosphere, with noon at the top and dawn to the right, or one of its meridians.
//!
//! A *place* is on a disc whose rim has the radius 1. Its distance from the middle is in proportion
//! to the *colatitude*, which is the angle from the pole. Angles are in degrees.

use std::f64::consts::TAU;

use fieldpack::{Field, Result, support::bail};
use glam::{DVec2, DVec3};

use super::{
    cells::{Bins, Cells},
    graph::Curves,
    measure::Measure,
    options::Hemisphere,
    overlay::arc,
    parts::{Marks, Note},
    scene::Scene,
    sketch::{Content, Extent, MapShape, Sketch},
};
use crate::{
    cut::{Cut, Keep},
    drawing::{Anchor, INK, Pen},
    geometry::Interval,
    missing::blank_markers,
    notation::Label,
    triangles::Triangles,
};

const DEFAULT_RIM_LATITUDE: f64 = 50.0;
/// The frame reaches beyond the rim, to hold the hours.
const FRAME: Interval = Interval::new(-1.2, 1.2);
const HOURS_DISTANCE: f64 = 1.11;
/// The local times that have a spoke, and that at which the latitudes are written.
const SPOKE_HOURS: [f64; 4] = [0.0, 6.0, 12.0, 18.0];
const LATITUDES_HOUR: f64 = 3.0;
const GRID_PEN: Pen = Pen::new([110; 3], 0.3);
const RIM_PEN: Pen = Pen::new(INK, 0.6);
/// The cells across the disc: at most, and where lines are traced through them.
const MAX_RESOLUTION: usize = 1000;
const TRACED_RESOLUTION: usize = 300;
const POINTS_ON_A_MERIDIAN: usize = 400;

/// Reads a field that has a value on each node of `mesh`, or on each triangle.
pub(super) fn sketch(scene: &Scene, field: &Field, mesh: Triangles) -> Result<Sketch> {
    let part = Part::of(&scene.cuts)?;
    let cap = Cap {
        hemisphere: scene.plot.hemisphere,
        rim_colatitude: 90.0 - part.rim_latitude,
    };
    match part.local_time {
        Some(hour) => along_meridian(scene, field, mesh, cap, hour),
        None => whole_cap(scene, field, mesh, cap),
    }
}

fn whole_cap(scene: &Scene, field: &Field, mesh: Triangles, cap: Cap) -> Result<Sketch> {
    let scalar = scene.plot.quantity.scalar_of(field)?;
    let measure = Measure::of(scene, &scalar)?;
    let resolution = if scene.is_traced {
        TRACED_RESOLUTION
    } else {
        scene.resolution().height.min(MAX_RESOLUTION)
    };
    let bins = Bins::even(Interval::new(-1.0, 1.0), resolution);
    let mut cells = Cells {
        values: vec![f64::NAN; resolution * resolution],
        across: bins.clone(),
        up: bins,
    };
    for triangle in visible_triangles(cap, &scalar, mesh)? {
        triangle.paint(&mut cells);
    }
    measure.show(&mut cells.values);

    let across = Extent {
        range: FRAME,
        label: Label::plain("magnetic local time and latitude"),
    };
    let content = Content::Map {
        cells,
        up: across.clone(),
        shape: MapShape::Round,
    };
    Ok(Sketch {
        details: vec![Label::plain(cap.hemisphere.name())],
        marks: cap.grid(),
        notes: cap.grid_labels(),
        ..Sketch::new(measure, across, content)
    })
}

fn along_meridian(
    scene: &Scene,
    field: &Field,
    mesh: Triangles,
    cap: Cap,
    hour: f64,
) -> Result<Sketch> {
    let range = Interval::new(90.0 - cap.rim_colatitude, 90.0);
    let latitudes = Bins::even(range, POINTS_ON_A_MERIDIAN);
    let curves = Curves::read(scene, field, |scalar| {
        let triangles = visible_triangles(cap, scalar, mesh)?;
        let value_at = |latitude: &f64| {
            let place = cap.place(direction_of(hour), 90.0 - latitude);
            let mut values = triangles.iter().filter_map(|found| found.value_at(place));
            values.next().unwrap_or(f64::NAN)
        };
        Ok(latitudes.centres.iter().map(value_at).collect())
    })?;
    let label = Label::plain(match cap.hemisphere {
        Hemisphere::North => "latitude (°N)",
        Hemisphere::South => "latitude (°S)",
    });
    Ok(Sketch {
        details: vec![Label::plain(&format!("MLT = {hour} h"))],
        ..curves.into_sketch(Extent { range, label }, latitudes)
    })
}

/// What the cuts leave of a cap.
struct Part {
    /// The lowest latitude that is shown. It is positive in both hemispheres.
    rim_latitude: f64,
    /// The meridian that is shown, in hours.
    local_time: Option<f64>,
}

impl Part {
    fn of(cuts: &[Cut]) -> Result<Self> {
        let mut part = Self {
            rim_latitude: DEFAULT_RIM_LATITUDE,
            local_time: None,
        };
        for cut in cuts {
            match (cut.axis.as_str(), cut.keep) {
                ("latitude", Keep::Within(Interval { low, high: 90.0 }))
                    if (0.0..90.0).contains(&low) =>
                {
                    part.rim_latitude = low;
                }
                ("mlt", Keep::At(hour @ 0.0..=24.0)) => part.local_time = Some(hour),
                _ => bail!(
                    Usage,
                    "the ionosphere's only slices are such as latitude=60:90 and mlt=23"
                ),
            }
        }
        Ok(part)
    }
}

/// The part of the sphere that is shown.
#[derive(Clone, Copy)]
struct Cap {
    hemisphere: Hemisphere,
    rim_colatitude: f64,
}

impl Cap {
    /// The place at a colatitude, in the direction of a unit vector of x and y.
    fn place(self, direction: DVec2, colatitude: f64) -> DVec2 {
        // x points to the Sun, so a quarter turn puts noon at the top.
        direction.perp() * colatitude / self.rim_colatitude
    }

    /// The place of a point in space.
    fn project(self, point: DVec3) -> DVec2 {
        let pole = match self.hemisphere {
            Hemisphere::North => DVec3::Z,
            Hemisphere::South => DVec3::NEG_Z,
        };
        let colatitude = point.angle_between(pole).to_degrees();
        // A pole has no direction of x and y. Any will do, to keep the far one off the middle.
        let direction = point.truncate().normalize_or(DVec2::X);
        self.place(direction, colatitude)
    }

    /// Every ten degrees within the rim.
    fn marked_colatitudes(self) -> impl Iterator<Item = f64> {
        let all = (10..90).step_by(10).map(f64::from);
        all.take_while(move |&colatitude| colatitude < self.rim_colatitude)
    }

    /// The circles of latitude, the spokes of local time, and the rim.
    fn grid(self) -> Vec<Marks> {
        let circle = |colatitude| arc(colatitude / self.rim_colatitude, 0.0..1.0);
        let spoke = |hour| vec![[0.0; 2], direction_of(hour).perp().into()];
        let circles = self.marked_colatitudes().map(circle);
        let lines = circles.chain(SPOKE_HOURS.map(spoke)).collect();
        vec![
            Marks::new("grid", lines, GRID_PEN),
            Marks::new("rim", vec![circle(self.rim_colatitude)], RIM_PEN),
        ]
    }

    fn grid_labels(self) -> Vec<Note> {
        let sign = match self.hemisphere {
            Hemisphere::North => "",
            Hemisphere::South => "−",
        };
        let latitude = |colatitude: f64| Note {
            label: Label::plain(&format!("{sign}{}°", 90.0 - colatitude)),
            point: self.place(direction_of(LATITUDES_HOUR), colatitude).into(),
            anchor: Anchor::Middle,
            is_on_white: true,
        };
        let hour = |hour: f64| Note {
            label: Label::plain(&format!("{hour:02}")),
            point: (direction_of(hour).perp() * HOURS_DISTANCE).into(),
            anchor: Anchor::Middle,
            is_on_white: false,
        };
        let latitudes = self.marked_colatitudes().map(latitude);
        latitudes.chain(SPOKE_HOURS.map(hour)).collect()
    }
}

/// The unit vector of x and y at a local time.
fn direction_of(hour: f64) -> DVec2 {
    DVec2::from_angle(TAU * (hour - 12.0) / 24.0)
}

fn is_within_rim(place: DVec2) -> bool {
    place.length() <= 1.0
}

/// The triangles that have a corner within the rim.
fn visible_triangles(cap: Cap, field: &Field, mesh: Triangles) -> Result<Vec<Triangle>> {
    let coordinates = mesh.nodes.read_all()?.to_f64();
    let places: Vec<DVec2> = coordinates
        .chunks_exact(3)
        .map(|node| cap.project(DVec3::from_slice(node)))
        .collect();
    let mut values = field.read_all()?.to_f64();
    blank_markers(&mut values);
    let is_on_nodes = field.dims()[0] == mesh.nodes.dims()[0];

    let corners = mesh.corners.read_all()?.to_f64();
    let (nodes_by_triangle, _) = corners.as_chunks::<3>();
    let mut triangles = Vec::new();
    for (index, nodes) in nodes_by_triangle.iter().enumerate() {
        let nodes = nodes.map(|node| node as usize);
        let value_indices = if is_on_nodes { nodes } else { [index; 3] };
        // A damaged file may name nodes that it lacks.
        if let Some(corners) = pick(&places, nodes)
            && let Some(values) = pick(&values, value_indices)
            && corners.into_iter().any(is_within_rim)
        {
            triangles.push(Triangle { corners, values });
        }
    }
    Ok(triangles)
}

/// The items at three indices, if all are in the list.
fn pick<T: Copy>(items: &[T], indices: [usize; 3]) -> Option<[T; 3]> {
    if indices.iter().any(|&index| index >= items.len()) {
        return None;
    }
    Some(indices.map(|index| items[index]))
}

/// A triangle on the disc, with a value at each corner.
struct Triangle {
    corners: [DVec2; 3],
    values: [f64; 3],
}

impl Triangle {
    /// The linear interpolation of the corners' values, if `place` is in the triangle.
    fn value_at(&self, place: DVec2) -> Option<f64> {
        // A corner's weight is the share of the area that lies between `place` and the other two.
        let [first, second, third] = self.corners.map(|corner| corner - place);
        let areas = DVec3::new(
            second.perp_dot(third),
            third.perp_dot(first),
            first.perp_dot(second),
        );
        let weights = areas / areas.element_sum();
        // The slack keeps rounding from opening a gap between neighbours.
        let is_inside = weights.min_element() >= -1e-9;
        is_inside.then_some(weights.dot(self.values.into()))
    }

    /// Gives its values to the cells whose centres it holds, as far as they touch the disc.
    fn paint(&self, cells: &mut Cells) {
        let [first, second, third] = self.corners;
        let low = first.min(second).min(third);
        let high = first.max(second).max(third);
        let bins_between = |bins: &Bins, low: f64, high: f64| {
            let start = bins.centres.partition_point(|&centre| centre < low);
            start..bins.centres.partition_point(|&centre| centre <= high)
        };
        let width = cells.across.count();
        let reach = 1.0 + 2.0 / width as f64;
        for row in bins_between(&cells.up, low.y, high.y) {
            for column in bins_between(&cells.across, low.x, high.x) {
                let place = DVec2::new(cells.across.centres[column], cells.up.centres[row]);
                if place.length() <= reach
                    && let Some(value) = self.value_at(place)
                {
                    cells.values[row * width + column] = value;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::array_field;

    fn down_to_45_degrees(hemisphere: Hemisphere) -> Cap {
        Cap {
            hemisphere,
            rim_colatitude: 45.0,
        }
    }

    #[test]
    fn both_caps_have_noon_at_the_top_and_dusk_to_the_left() {
        for (hemisphere, z) in [(Hemisphere::North, 1.0), (Hemisphere::South, -1.0)] {
            let cap = down_to_45_degrees(hemisphere);
            let noon = cap.project(DVec3::new(1.0, 0.0, z));
            let dusk = cap.project(DVec3::new(0.0, 1.0, z));
            assert!(noon.abs_diff_eq(DVec2::Y, 1e-6));
            assert!(dusk.abs_diff_eq(DVec2::NEG_X, 1e-6));
        }
    }

    #[test]
    fn only_the_caps_own_pole_is_in_the_middle() {
        let cap = down_to_45_degrees(Hemisphere::North);
        assert!(cap.project(DVec3::Z).abs_diff_eq(DVec2::ZERO, 1e-6));
        assert!(!is_within_rim(cap.project(DVec3::NEG_Z)));
    }

    #[test]
    fn a_triangle_reproduces_a_linear_function_inside_itself() {
        let linear = |place: DVec2| 3.0 + 2.0 * place.x - 5.0 * place.y;
        let corners = [DVec2::ZERO, DVec2::X, DVec2::Y];
        let triangle = Triangle {
            corners,
            values: corners.map(linear),
        };
        let mut rng = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let place = DVec2::new(rng.f64(), rng.f64());
            match triangle.value_at(place) {
                Some(value) => assert!((value - linear(place)).abs() < 1e-12),
                None => assert!(place.x + place.y > 1.0),
            }
            assert_eq!(triangle.value_at(place + 1.0), None);
        }
    }

    #[test]
    fn triangles_beyond_the_rim_or_with_unknown_nodes_are_left_out() {
        // The north pole, and three nodes on the equator.
        let nodes = [DVec3::Z, DVec3::X, DVec3::Y, DVec3::NEG_X].map(|node| node.to_array());
        let corners = [[3.0, 1.0, 2.0], [0.0, 1.0, 2.0], [0.0, 1.0, 9.0]];
        let mesh = Triangles {
            nodes: &array_field("nodes", &[4, 3], nodes.as_flattened()).with_dims(["node"]),
            corners: &array_field("corners", &[3, 3], corners.as_flattened()),
        };
        let visible_values = |field: Field| -> Vec<[f64; 3]> {
            let cap = down_to_45_degrees(Hemisphere::North);
            let triangles = visible_triangles(cap, &field, mesh).unwrap();
            triangles.iter().map(|triangle| triangle.values).collect()
        };
        let on_nodes = array_field("", &[4], &[5.0, 6.0, 7.0, 8.0]).with_dims(["node"]);
        assert_eq!(visible_values(on_nodes), [[5.0, 6.0, 7.0]]);
        let on_triangles = array_field("", &[3], &[5.0, 6.0, 7.0]).with_dims(["triangle"]);
        assert_eq!(visible_values(on_triangles), [[6.0; 3]]);
    }

    #[test]
    fn the_only_cuts_are_from_a_latitude_to_the_pole_and_at_a_local_time() {
        let part = |cut: &str| Part::of(&[cut.parse().unwrap()]);
        assert_eq!(part("latitude=65:90").unwrap().rim_latitude, 65.0);
        assert_eq!(part("mlt=23.5").unwrap().local_time, Some(23.5));
        for cut in [
            "latitude=65",
            "latitude=65:80",
            "latitude=-5:90",
            "x=65:90",
            "mlt=25",
        ] {
            assert!(part(cut).is_err(), "{cut}");
        }
    }
}
