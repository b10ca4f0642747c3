//! A polar cap of the ionosphere, or one of its meridians.
//!
//! The cap is drawn as a disc whose rim has the radius 1. The distance from its middle is in
//! proportion to the *colatitude*, which is the angle from the pole. Angles are in degrees.

use std::f64::consts::TAU;

use fieldpack::{Field, Result, support::bail};
use glam::DVec2;

use super::{
    cells::Cells,
    graph::Curves,
    measure::Measure,
    overlay::arc,
    parts::{Marks, Note},
    scene::Scene,
    sketch::{Content, Extent, MapShape, Sketch},
};
use crate::{
    bins::Bins,
    cut::{Cut, Keep, Position::Number},
    drawing::{Anchor, INK, Pen},
    geometry::Interval,
    notation::Label,
    polar_cap::{Hemisphere, PolarCap, USUAL_RIM},
};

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

/// Reads a field that has a value on each node of the ionosphere, or on each triangle.
pub(super) fn sketch(scene: &Scene, field: &Field, cap: &PolarCap) -> Result<Sketch> {
    let part = Part::of(&scene.cuts)?;
    match part.local_time {
        Some(hour) => along_meridian(scene, field, cap, part.rim_latitude, hour),
        None => whole_cap(scene, field, cap, 90.0 - part.rim_latitude),
    }
}

fn whole_cap(scene: &Scene, field: &Field, cap: &PolarCap, rim_colatitude: f64) -> Result<Sketch> {
    let scalar = scene.plot.quantity.scalar_of(field)?;
    let measure = Measure::of(scene, &scalar)?;
    let resolution = if scene.is_traced {
        TRACED_RESOLUTION
    } else {
        scene.resolution().height.min(MAX_RESOLUTION)
    };
    let bins = Bins::even(Interval::new(-1.0, 1.0), resolution);
    let degrees = Bins::even(Interval::new(-rim_colatitude, rim_colatitude), resolution).centres;
    // A cell that the rim passes through needs a value, even if its centre is outside.
    let reach = rim_colatitude * (1.0 + 2.0 / resolution as f64);
    let mut cells = Cells {
        values: cap.read_rows(&scalar, &degrees, &degrees, reach)?,
        across: bins.clone(),
        up: bins,
    };
    measure.show(&mut cells.values);

    let disc = Disc {
        hemisphere: cap.hemisphere,
        rim_colatitude,
    };
    let across = Extent::new(FRAME, Label::plain("magnetic local time and latitude"));
    let content = Content::Map {
        cells,
        up: across.clone(),
        shape: MapShape::Round,
    };
    Ok(Sketch {
        details: vec![Label::plain(cap.hemisphere.name())],
        marks: disc.grid(),
        notes: disc.grid_labels(),
        ..Sketch::new(measure, across, content)
    })
}

fn along_meridian(
    scene: &Scene,
    field: &Field,
    cap: &PolarCap,
    rim_latitude: f64,
    hour: f64,
) -> Result<Sketch> {
    let range = Interval::new(rim_latitude, 90.0);
    let latitudes = Bins::even(range, POINTS_ON_A_MERIDIAN);
    let spot_at = |latitude: &f64| cap.find(direction_of(hour) * (90.0 - latitude));
    let spots: Vec<_> = latitudes.centres.iter().map(spot_at).collect();
    let curves = Curves::read(scene, field, |scalar| cap.read(scalar, &spots))?;
    let label = Label::plain(match cap.hemisphere {
        Hemisphere::North => "latitude (°N)",
        Hemisphere::South => "latitude (°S)",
    });
    Ok(Sketch {
        details: vec![Label::plain(&format!("MLT = {hour} h"))],
        ..curves.into_sketch(Extent::new(range, label), latitudes)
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
            rim_latitude: 90.0 - USUAL_RIM,
            local_time: None,
        };
        for cut in cuts {
            match (cut.axis.as_str(), &cut.keep) {
                ("latitude", &Keep::Between(Number(low), Number(90.0)))
                    if (0.0..90.0).contains(&low) =>
                {
                    part.rim_latitude = low;
                }
                ("mlt", &Keep::At(Number(hour @ 0.0..=24.0))) => part.local_time = Some(hour),
                _ => bail!(
                    Usage,
                    "the ionosphere's only slices are such as latitude=60:90 and mlt=23"
                ),
            }
        }
        Ok(part)
    }
}

/// The disc that a cap is drawn as.
#[derive(Clone, Copy)]
struct Disc {
    hemisphere: Hemisphere,
    rim_colatitude: f64,
}

impl Disc {
    /// Every ten degrees within the rim.
    fn marked_colatitudes(self) -> impl Iterator<Item = f64> {
        let all = (10..90).step_by(10).map(f64::from);
        all.take_while(move |&colatitude| colatitude < self.rim_colatitude)
    }

    /// The circles of latitude, the spokes of local time, and the rim.
    fn grid(self) -> Vec<Marks> {
        let circle = |colatitude| arc(colatitude / self.rim_colatitude, 0.0..1.0);
        let spoke = |hour| vec![[0.0; 2], direction_of(hour).into()];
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
            point: (direction_of(LATITUDES_HOUR) * colatitude / self.rim_colatitude).into(),
            anchor: Anchor::Middle,
            is_on_white: true,
        };
        let hour = |hour: f64| Note {
            label: Label::plain(&format!("{hour:02}")),
            point: (direction_of(hour) * HOURS_DISTANCE).into(),
            anchor: Anchor::Middle,
            is_on_white: false,
        };
        let latitudes = self.marked_colatitudes().map(latitude);
        latitudes.chain(SPOKE_HOURS.map(hour)).collect()
    }
}

/// The unit vector from the pole towards a local time. Noon is up, and the hours run anticlockwise.
fn direction_of(hour: f64) -> DVec2 {
    DVec2::from_angle(TAU * (hour - 6.0) / 24.0)
}

#[cfg(test)]
mod tests {
    use super::*;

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
