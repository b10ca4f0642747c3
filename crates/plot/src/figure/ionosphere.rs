//! A polar cap of the ionosphere, with noon at the top and dawn to the right.
//!
//! The distance from the middle of the frame is in proportion to the *colatitude*, which is the
//! angle from the pole. All angles but those called turns are in degrees.

use std::f64::consts::TAU;

use fieldpack::{Field, Result, support::bail};
use glam::{DVec2, DVec3};
use plotters::style::text_anchor::HPos;

use super::{
    axes::draw_colour_bar,
    layout::Frame,
    options::Hemisphere,
    page::{INK, Page, Pen, Rect, Segment},
    scene::Scene,
};
use crate::{
    colours::Colours,
    cut::{Cut, Keep},
    geometry::Interval,
    quantity::{blank_markers, field_label},
    triangles::Triangles,
};

const DEFAULT_RIM_LATITUDE: f64 = 50.0;
const POLE: DVec2 = DVec2::splat(0.5);
/// The cap's radius, as a fraction of the frame. The rest is for the hours.
const RADIUS: f64 = 0.46;
/// The hours stand this many times as far from the pole as the rim is.
const HOURS_DISTANCE: f64 = 1.06;
/// The local times at each quarter turn from noon.
const HOURS: [&str; 4] = ["12", "18", "00", "06"];
/// The latitudes are written this many turns from noon, between midnight and dawn.
const LATITUDES_TURNS: f64 = 0.625;
const CAPTION_PLACE: DVec2 = DVec2::new(0.5, -0.06);
const SEGMENTS_IN_A_CIRCLE: u32 = 360;
const GRID_PEN: Pen = Pen::new([110; 3], 1.0);
const RIM_PEN: Pen = Pen::new(INK, 2.0);

/// Draws a scalar field that has a value on each node of `mesh`, or on each triangle.
pub(super) fn draw(scene: &Scene, field: &Field, mesh: Triangles) -> Result<Page> {
    let cap = Cap {
        hemisphere: scene.plot.hemisphere,
        rim_colatitude: 90.0 - rim_latitude(&scene.cuts)?,
    };
    let triangles = visible_triangles(cap, field, mesh)?;
    let shown: Vec<f64> = triangles.iter().flat_map(|shown| shown.values).collect();
    let colours = Colours::fitting(&shown, scene.plot.colours)?;

    let mut page = Page::new(scene.plot.size, Frame::Map { aspect: 1.0 })?;
    for triangle in &triangles {
        triangle.paint(&mut page, &colours);
    }
    cap.draw_latitudes(&mut page)?;
    cap.draw_hours(&mut page)?;
    page.text("local time and latitude", CAPTION_PLACE, HPos::Center)?;
    draw_colour_bar(&mut page, &colours, &field_label(field))?;
    page.title(&scene.title([cap.hemisphere.name().into()]))?;
    Ok(page)
}

/// The lowest latitude that is shown. It is positive in both hemispheres.
fn rim_latitude(cuts: &[Cut]) -> Result<f64> {
    let mut latitude = DEFAULT_RIM_LATITUDE;
    for cut in cuts {
        latitude = match cut.keep {
            Keep::Within(Interval { low, high: 90.0 })
                if cut.axis == "latitude" && (0.0..90.0).contains(&low) =>
            {
                low
            }
            _ => bail!(
                Usage,
                "the ionosphere's only slice is such as latitude=60:90"
            ),
        };
    }
    Ok(latitude)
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
        POLE + direction.perp() * colatitude / self.rim_colatitude * RADIUS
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

    fn draw_circle(self, page: &mut Page, colatitude: f64, pen: Pen) {
        let points: Vec<DVec2> = (0..=SEGMENTS_IN_A_CIRCLE)
            .map(|index| f64::from(index) / f64::from(SEGMENTS_IN_A_CIRCLE))
            .map(|turns| self.place(direction_from_noon(turns), colatitude))
            .collect();
        page.lines(Segment::joining(&points), pen);
    }

    /// Draws a labelled circle at every ten degrees, and the rim.
    fn draw_latitudes(self, page: &mut Page) -> Result<()> {
        let sign = match self.hemisphere {
            Hemisphere::North => "",
            Hemisphere::South => "−",
        };
        for colatitude in (10..90).step_by(10).map(f64::from) {
            if colatitude >= self.rim_colatitude {
                break;
            }
            self.draw_circle(page, colatitude, GRID_PEN);
            let label = format!("{sign}{}°", 90.0 - colatitude);
            let place = self.place(direction_from_noon(LATITUDES_TURNS), colatitude);
            page.text(&label, place, HPos::Center)?;
        }
        self.draw_circle(page, self.rim_colatitude, RIM_PEN);
        Ok(())
    }

    /// Draws a labelled spoke at every six hours.
    fn draw_hours(self, page: &mut Page) -> Result<()> {
        for (quarter, hour) in HOURS.into_iter().enumerate() {
            let direction = direction_from_noon(quarter as f64 / 4.0);
            let spoke = Segment::new(POLE, self.place(direction, self.rim_colatitude));
            page.lines([spoke], GRID_PEN);
            let place = self.place(direction, HOURS_DISTANCE * self.rim_colatitude);
            page.text(hour, place, HPos::Center)?;
        }
        Ok(())
    }
}

/// The unit vector of x and y that is a fraction of a turn from noon, towards dusk.
fn direction_from_noon(turns: f64) -> DVec2 {
    DVec2::from_angle(TAU * turns)
}

fn is_within_rim(place: DVec2) -> bool {
    place.distance(POLE) <= RADIUS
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

/// A triangle in the frame, with a value at each corner.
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

    fn paint(&self, page: &mut Page, colours: &Colours) {
        let [first, second, third] = self.corners;
        let margin = page.layout.fractions(1.0);
        let around = Rect {
            low: first.min(second).min(third) - margin,
            high: first.max(second).max(third) + margin,
        };
        page.paint(around, |place| {
            let value = self.value_at(place)?;
            is_within_rim(place).then(|| colours.of_value(value))
        });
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
            assert!(noon.abs_diff_eq(POLE + RADIUS * DVec2::Y, 1e-6));
            assert!(dusk.abs_diff_eq(POLE - RADIUS * DVec2::X, 1e-6));
        }
    }

    #[test]
    fn only_the_caps_own_pole_is_in_the_middle() {
        let cap = down_to_45_degrees(Hemisphere::North);
        assert!(cap.project(DVec3::Z).abs_diff_eq(POLE, 1e-6));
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
    fn the_only_cut_is_from_a_latitude_to_the_pole() {
        let rim = |cut: &str| rim_latitude(&[cut.parse().unwrap()]);
        assert_eq!(rim("latitude=65:90"), Ok(65.0));
        for cut in ["latitude=65", "latitude=65:80", "latitude=-5:90", "x=65:90"] {
            assert!(rim(cut).is_err(), "{cut}");
        }
    }
}
