//! A plane in colours, and what is drawn over it.

use fieldpack::{Field, Result, ensure, trace::FieldOptions};
use glam::DVec2;

use super::{Figure, Scene, figure::INK, streamlines::streamlines};
use crate::{
    ColourOptions,
    axis::Axis,
    colours::Colours,
    plane::{Image, Plane},
    ruler::{Ruler, label},
};

fn pixels(figure: &Figure) -> [usize; 2] {
    figure.frame.to_array().map(|side| side as usize / 2)
}

impl Scene<'_> {
    pub(super) fn map(
        &self,
        field: &Field,
        plane: &Plane,
        colours: ColourOptions,
        details: &[String],
    ) -> Result<Figure> {
        let shown = [0, 1].map(|way| plane.shown[way]);
        let (axes, [x, y]) = (
            shown.map(|own| &plane.axes[own]),
            shown.map(|own| plane.limits(own)),
        );
        // Lengths of one kind are drawn to one scale, unless that leaves a sliver.
        let aspect = (x[1] - x[0]) / (y[1] - y[0]);
        let aspect = if axes[0].units == axes[1].units {
            aspect.clamp(0.25, 5.0)
        } else {
            1.45
        };
        let mut figure = Figure::new(self.plot.size, Some(aspect))?;
        let image = plane.read(field, pixels(&figure))?;
        let colours = Colours::fitting(&image.values, colours)?;
        let fractions = image
            .values
            .iter()
            .map(|&value| colours.ruler.fraction(value))
            .collect();
        let image = Image {
            values: fractions,
            ..image
        };
        figure.paint([DVec2::ZERO, DVec2::ONE], |place| {
            Some(colours.at(image.nearest(place.into())))
        });
        figure.axes([
            (Ruler::linear(x), &axes[0].label()),
            (Ruler::linear(y), &axes[1].label()),
        ])?;
        figure.colour_bar(
            &colours,
            &label(&field.name, field.units().unwrap_or_default()),
        )?;
        figure.title(&self.title(details.iter().cloned().chain(plane.captions())))?;
        Ok(figure)
    }

    pub(super) fn overlay(&self, figure: &mut Figure, shown: &Field, plane: &Plane) -> Result<()> {
        let pixels = pixels(figure);
        let read = |field: &Field| {
            shown.grid().and(field.grid())?;
            plane
                .moved_to(Axis::all(&self.step, field)?)?
                .read(field, pixels)
        };
        if self.plot.outlines {
            figure.lines(
                borders(&read(&self.step.refined_mesh()?.leaf_levels()?)?),
                INK,
                2.0,
            );
        }
        if let Some(name) = &self.plot.field_lines {
            let name = if name.is_empty() {
                &FieldOptions::usual_b(&self.step)?
            } else {
                name
            };
            let vectors = self.step.field(name)?.cell_centred()?;
            ensure!(vectors.components() == 3, Usage, "{name} is not a vector");
            let [x, y] = [0, 1].map(|way| read(&vectors.component(plane.shown[way])?));
            let lengths = [0, 1]
                .map(|way| plane.edges(plane.shown[way]))
                .map(|own| own[1] - own[0]);
            let lines = streamlines([&x?, &y?], lengths.into(), figure.frame);
            // A dark rim keeps them visible on any colour.
            figure.lines(lines.iter().copied(), INK, 3.2);
            figure.lines(lines, [255; 3], 1.8);
        }
        Ok(())
    }
}

/// The sides of cells across which the value changes.
fn borders(image: &Image) -> impl Iterator<Item = [DVec2; 2]> {
    let ([columns, rows], values) = (image.size, &image.values);
    let corner =
        move |x: usize, y: usize| DVec2::new(x as f64 / columns as f64, y as f64 / rows as f64);
    (0..values.len()).flat_map(move |at| {
        let (x, y) = (at % columns, at / columns);
        let left = (x > 0 && values[at] != values[at - 1]).then(|| corner(x, y + 1));
        let below = (y > 0 && values[at] != values[at - columns]).then(|| corner(x + 1, y));
        left.into_iter()
            .chain(below)
            .map(move |end| [corner(x, y), end])
    })
}
