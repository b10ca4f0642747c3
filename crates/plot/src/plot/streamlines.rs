//! Evenly spaced lines along a vector in a plane.
//!
//! The frame is cut into boxes. A line starts in each box that is still free, and ends where it
//! enters one that a line has taken.

use std::collections::HashSet;

use glam::{DVec2, IVec2};

use crate::plane::Image;

/// Along the frame's longer side.
const BOXES: f64 = 36.0;
/// Lengths are in boxes.
const STEP: f64 = 0.05;
const SHORTEST: f64 = 4.0;
/// The steps after which a line that stays in one box has met a null.
const MOST_STEPS_IN_A_BOX: usize = 60;

/// The pieces of the lines and of their arrows, in fractions of a `frame` that shows `lengths`.
pub(super) fn streamlines(parts: [&Image; 2], lengths: DVec2, frame: DVec2) -> Vec<[DVec2; 2]> {
    let size = frame * BOXES / frame.max_element();
    let direction = |at: DVec2| {
        let vector = DVec2::from(parts.map(|part| part.linear((at / size).into())));
        let is_inside = at.cmpge(DVec2::ZERO).all() && at.cmple(size).all();
        (vector / lengths * size)
            .try_normalize()
            .filter(|_| is_inside)
    };
    let (mut taken, mut pieces) = (HashSet::new(), Vec::new());
    let mut starts: Vec<IVec2> = (0..size.x as i32)
        .flat_map(|x| (0..size.y as i32).map(move |y| IVec2::new(x, y)))
        .collect();
    // Lines from the rim are the longest, so they go first.
    starts.sort_by_key(|own| own.min(size.as_ivec2() - 1 - own).min_element());
    for start in starts {
        if taken.contains(&start) {
            continue;
        }
        let mut own = HashSet::from([start]);
        let [behind, ahead] = [-STEP, STEP].map(|step| {
            let (mut points, mut stay) = (vec![start.as_dvec2() + 0.5], 0);
            while let Some(&at) = points.last()
                && let Some(slope) =
                    direction(at).and_then(|first| direction(at + first * step / 2.0))
            {
                let next = at + slope * step;
                let (place, is_new) = (next.as_ivec2(), next.as_ivec2() != at.as_ivec2());
                stay = if is_new { 0 } else { stay + 1 };
                if stay > MOST_STEPS_IN_A_BOX
                    || is_new && (taken.contains(&place) || !own.insert(place))
                {
                    break;
                }
                points.push(next);
            }
            points
        });
        let line: Vec<DVec2> = behind
            .into_iter()
            .rev()
            .chain(ahead.into_iter().skip(1))
            .collect();
        if line.len() as f64 * STEP >= SHORTEST {
            taken.extend(own);
            let (tip, before) = (line[line.len() / 2], line[line.len() / 2 - 1]);
            let back = (before - tip) * 0.4 / STEP;
            pieces.extend(
                [0.45, -0.45].map(|turn| [tip, tip + DVec2::from_angle(turn).rotate(back)]),
            );
            pieces.extend(line.array_windows().copied());
        }
    }
    pieces
        .into_iter()
        .map(|piece| piece.map(|end| end / size))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_a_rotation_are_circles() {
        // The plane is twice as wide as it is high, and is shown square.
        let place = |at: usize| DVec2::new((at % 80) as f64 - 39.5, (at / 80) as f64 - 19.5);
        let part = |way: usize| Image {
            values: (0..3200).map(|at| place(at).perp()[way]).collect(),
            size: [80, 40],
        };
        let lengths = DVec2::new(80.0, 40.0);
        let pieces = streamlines([&part(0), &part(1)], lengths, DVec2::splat(500.0));
        let is_along = |piece: &&[DVec2; 2]| {
            let [from, to] = piece.map(|end| (end - 0.5) * lengths);
            from.midpoint(to).perp().angle_to(to - from).abs() < 0.03
        };
        // The rest are the arrows.
        assert!(
            pieces.len() > 5000 && pieces.iter().filter(is_along).count() > pieces.len() * 97 / 100
        );
    }
}
