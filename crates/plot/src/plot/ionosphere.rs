//! A polar cap of the ionosphere, with noon at the top and dawn to the right.

use std::{f64::consts::TAU, str::FromStr};

use fieldpack::{Error, Field, Result, ensure};
use glam::{DVec2, DVec3};
use plotters::style::text_anchor::HPos;

use super::{Figure, Scene, figure::INK};
use crate::{Cut, colours::Colours, quantity::blank_markers, ruler::label};

const LOWEST_LATITUDE: f64 = 50.0;
/// The cap's radius, as a part of the frame. The rest is for the hours.
const RADIUS: f64 = 0.46;

/// Which polar cap. The southern one is seen through the Earth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Hemisphere {
    #[default]
    North,
    South,
}

impl FromStr for Hemisphere {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        crate::choose(text, &[("north", Self::North), ("south", Self::South)])
    }
}

impl Scene<'_> {
    pub(super) fn ionosphere(
        &self,
        field: &Field,
        nodes: &Field,
        corners: &Field,
    ) -> Result<Figure> {
        let is_rim = |cut: &Cut| {
            cut.axis == "latitude" && cut.to == Some(90.0) && (0.0..90.0).contains(&cut.from)
        };
        ensure!(
            self.cuts.iter().all(is_rim),
            Usage,
            "the ionosphere's only slice is such as latitude=60:90"
        );
        let reach = 90.0 - self.cuts.last().map_or(LOWEST_LATITUDE, |cut| cut.from);
        let is_north = self.plot.hemisphere == Hemisphere::North;
        let pole = if is_north { DVec3::Z } else { DVec3::NEG_Z };
        let polar = |towards: DVec2, degrees: f64| 0.5 + towards.perp() * degrees / reach * RADIUS;
        let project = |node: &[f64]| {
            let node = DVec3::from_slice(node);
            polar(
                node.truncate().normalize_or_zero(),
                node.angle_between(pole).to_degrees(),
            )
        };
        let is_inside = |place: DVec2| place.distance(DVec2::splat(0.5)) <= RADIUS;
        let places: Vec<DVec2> = nodes
            .read_all()?
            .to_f64()
            .chunks_exact(3)
            .map(project)
            .collect();
        let (mut values, on_nodes) = (
            field.read_all()?.to_f64(),
            field.dims()[0] == nodes.dims()[0],
        );
        blank_markers(&mut values);
        let corners = corners.read_all()?.to_f64();
        let triangle = |(number, own): (usize, &[f64; 3])| {
            let own = own.map(|node| {
                Some((
                    *places.get(node as usize)?,
                    *values.get(if on_nodes { node as usize } else { number })?,
                ))
            });
            let own = [own[0]?, own[1]?, own[2]?];
            let places = own.map(|corner| corner.0);
            places
                .iter()
                .any(|&own| is_inside(own))
                .then_some((places, own.map(|corner| corner.1)))
        };
        let triangles: Vec<_> = corners
            .as_chunks()
            .0
            .iter()
            .enumerate()
            .filter_map(triangle)
            .collect();
        let shown: Vec<f64> = triangles.iter().flat_map(|own| own.1).collect();
        let (colours, mut figure) = (
            Colours::fitting(&shown, self.plot.colours)?,
            Figure::new(self.plot.size, Some(1.0))?,
        );
        for ([a, b, c], values) in triangles {
            let margin = figure.length(1.0);
            figure.paint(
                [a.min(b).min(c) - margin, a.max(b).max(c) + margin],
                |place| {
                    let areas = [(b, c), (c, a), (a, b)]
                        .map(|(from, to)| (from - place).perp_dot(to - place));
                    let weights = DVec3::from(areas) / areas.iter().sum::<f64>();
                    (weights.min_element() >= -1e-9 && is_inside(place))
                        .then(|| colours.of(weights.dot(values.into())))
                },
            );
        }

        let towards = |turns: f64| DVec2::from_angle(TAU * turns);
        let ring = |degrees| {
            (0..360).map(move |at| {
                [at, at + 1].map(|own| polar(towards(f64::from(own) / 360.0), degrees))
            })
        };
        for degrees in (1..9)
            .map(|tens| f64::from(10 * tens))
            .filter(|&own| own < reach)
        {
            figure.lines(ring(degrees), [110; 3], 1.0);
            let latitude = format!("{}{}°", if is_north { "" } else { "−" }, 90.0 - degrees);
            figure.text(&latitude, polar(towards(0.625), degrees), HPos::Center)?;
        }
        figure.lines(ring(reach), INK, 2.0);
        for (quarter, hour) in ["12", "18", "00", "06"].into_iter().enumerate() {
            let way = towards(quarter as f64 / 4.0);
            figure.lines([[polar(way, 0.0), polar(way, reach)]], [110; 3], 1.0);
            figure.text(hour, polar(way, 1.06 * reach), HPos::Center)?;
        }
        figure.text(
            "local time and latitude",
            DVec2::new(0.5, -0.06),
            HPos::Center,
        )?;
        figure.colour_bar(
            &colours,
            &label(&field.name, field.units().unwrap_or_default()),
        )?;
        figure
            .title(&self.title([if is_north { "north" } else { "south" }.into()]))
            .map(|()| figure)
    }
}
