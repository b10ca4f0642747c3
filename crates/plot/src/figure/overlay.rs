//! What is drawn over a map of space: the outlines of refinement levels, and field lines.

use fieldpack::{Dataset, Field, Result, support::ensure, trace::FieldOptions};
use glam::DVec2;

use super::{
    options::FieldLines,
    page::{INK, Page, Pen, Segment, WHITE},
    scene::Scene,
    streamlines::{Flow, streamlines},
};
use crate::{axis::axes_of_field, geometry::Size, image::Image, section::Plane};

const OUTLINE_PEN: Pen = Pen::new(INK, 2.0);
/// A field line is white with a dark rim, so that it is visible on any colour.
const RIM_PEN: Pen = Pen::new(INK, 3.2);
const FIELD_LINE_PEN: Pen = Pen::new(WHITE, 1.8);

/// Draws what the plot asks for over a page that has the map of a plane of `field`.
pub(super) fn draw(scene: &Scene, field: &Field, plane: &Plane, page: &mut Page) -> Result<()> {
    let map = Map {
        step: &scene.step,
        field,
        plane,
        resolution: page.layout.resolution(),
    };
    if scene.plot.outlines {
        let levels = map.read(&scene.step.refined_mesh()?.leaf_levels()?)?;
        page.lines(borders(&levels), OUTLINE_PEN);
    }
    if let Some(choice) = &scene.plot.field_lines {
        let segments = streamlines(&map.flow(choice)?, page.layout.frame);
        page.lines(segments.iter().copied(), RIM_PEN);
        page.lines(segments, FIELD_LINE_PEN);
    }
    Ok(())
}

/// The map that is drawn over.
struct Map<'a> {
    step: &'a Dataset,
    field: &'a Field,
    plane: &'a Plane,
    resolution: Size,
}

impl Map<'_> {
    /// Reads another scalar field in the same part of space. Its grid may be another.
    fn read(&self, other: &Field) -> Result<Image> {
        // These fail for a field that is not in space.
        self.field.grid()?;
        other.grid()?;
        let plane = self.plane.moved_to(axes_of_field(self.step, other)?)?;
        plane.read(other, self.resolution)
    }

    /// Reads the two components of a vector that lie in the plane.
    fn flow(&self, choice: &FieldLines) -> Result<Flow> {
        let name = match choice {
            FieldLines::Magnetic => FieldOptions::usual_b(self.step)?,
            FieldLines::Variable(name) => name.clone(),
        };
        let vectors = self.step.field(&name)?.cell_centred()?;
        ensure!(vectors.components() == 3, Usage, "{name} is not a vector");
        Ok(Flow {
            across: self.read(&vectors.component(self.plane.across)?)?,
            up: self.read(&vectors.component(self.plane.up)?)?,
            lengths: DVec2 {
                x: self.plane.horizontal().edges().length(),
                y: self.plane.vertical().edges().length(),
            },
        })
    }
}

/// The sides of cells across which the value changes.
fn borders(image: &Image) -> Vec<Segment> {
    let Size { width, height } = image.size;
    let lower_left = |column: usize, row: usize| DVec2 {
        x: column as f64 / width as f64,
        y: row as f64 / height as f64,
    };
    let mut sides = Vec::new();
    for row in 0..height {
        for column in 0..width {
            let value = image.get(column, row);
            let corner = lower_left(column, row);
            if column > 0 && value != image.get(column - 1, row) {
                sides.push(Segment::new(corner, lower_left(column, row + 1)));
            }
            if row > 0 && value != image.get(column, row - 1) {
                sides.push(Segment::new(corner, lower_left(column + 1, row)));
            }
        }
    }
    sides
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refined_corner_has_two_borders() {
        let levels = Image {
            values: vec![0.0, 0.0, 0.0, 1.0],
            size: Size::new(2, 2),
        };
        let middle = DVec2::splat(0.5);
        let expected = [
            Segment::new(middle, middle.with_y(1.0)),
            Segment::new(middle, middle.with_x(1.0)),
        ];
        assert_eq!(borders(&levels), expected);
    }
}
