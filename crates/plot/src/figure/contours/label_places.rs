//! Room for the labels of contours. A *place* is in fractions of the frame.

use glam::DVec2;

use crate::figure::Figure;

/// Where the key that names the contours begins.
pub(super) const KEY_PLACE: DVec2 = DVec2::new(0.02, 0.05);
/// The least distance of a label from another.
const CLEARANCE: DVec2 = DVec2::new(0.1, 0.06);
/// The least distance of a label from the frame's sides, in clearances.
const SIDE_CLEARANCE: f64 = 0.6;
/// The key is about this many clearances long.
const KEY_LENGTH: u32 = 5;
const MAX_LABELS_PER_LEVEL: usize = 3;
/// About so many points of a line are tried, against so many of each other level.
const SAMPLE_COUNT: usize = 200;

pub(super) type Line = Vec<[f64; 2]>;

/// Where a label goes.
pub(super) struct LevelLabel {
    /// The index of its level.
    pub level: usize,
    /// A point on one of that level's lines, in the units of the axes.
    pub point: [f64; 2],
}

/// The places in a frame that texts have taken.
pub(super) struct LabelPlaces {
    /// The frame's lower left corner and the way from there to the opposite one, in the units of
    /// the axes.
    corner: DVec2,
    size: DVec2,
    taken: Vec<DVec2>,
}

impl LabelPlaces {
    /// The key and the notes that the figure has already are kept clear.
    pub fn in_frame(figure: &Figure) -> Self {
        let [left, right] = figure.across.ends();
        let [bottom, top] = figure.up.ends();
        let mut places = Self {
            corner: DVec2::new(left, bottom),
            size: DVec2::new(right - left, top - bottom),
            taken: Vec::new(),
        };
        let along_key = |step| KEY_PLACE + DVec2::X * CLEARANCE * f64::from(step);
        let of_notes = figure.notes.iter().map(|note| places.place_of(note.point));
        places.taken = (0..KEY_LENGTH).map(along_key).chain(of_notes).collect();
        places
    }

    pub fn point_at(&self, place: DVec2) -> [f64; 2] {
        (self.corner + place * self.size).into()
    }

    fn place_of(&self, point: [f64; 2]) -> DVec2 {
        (DVec2::from(point) - self.corner) / self.size
    }

    /// Places as many labels as there is room for.
    pub fn take_on_levels(&mut self, lines_by_level: &[Vec<Line>]) -> Vec<LevelLabel> {
        let samples: Vec<Vec<DVec2>> = lines_by_level
            .iter()
            .map(|lines| self.sample_of(&lines.concat()))
            .collect();
        let longest_first = lines_by_level.iter().map(|lines| {
            let mut sorted: Vec<&Line> = lines.iter().collect();
            sorted.sort_by_key(|line| std::cmp::Reverse(line.len()));
            sorted
        });
        let longest_first: Vec<Vec<&Line>> = longest_first.collect();

        // Every level gets its first label before any gets a second.
        let mut labels = Vec::new();
        for rank in 0..MAX_LABELS_PER_LEVEL {
            for (level, lines) in longest_first.iter().enumerate() {
                let others = [&samples[..level], &samples[level + 1..]].concat().concat();
                if let Some(line) = lines.get(rank)
                    && let Some(place) = self.best_on(line, &others)
                {
                    self.taken.push(place);
                    let point = self.point_at(place);
                    labels.push(LevelLabel { level, point });
                }
            }
        }
        labels
    }

    fn sample_of(&self, points: &[[f64; 2]]) -> Vec<DVec2> {
        let sample = points.iter().step_by(points.len() / SAMPLE_COUNT + 1);
        sample.map(|&point| self.place_of(point)).collect()
    }

    /// The free place on a line that is farthest from the other levels, so that it is plain which
    /// line a label belongs to. There is none on a line that its label would hide.
    fn best_on(&self, line: &Line, other_levels: &[DVec2]) -> Option<DVec2> {
        let places = self.sample_of(line);
        if places.iter().all(|&place| distance(place, places[0]) < 1.0) {
            return None;
        }
        let is_free = |place: &DVec2| {
            let to_sides = (place.min(1.0 - place) / CLEARANCE).min_element();
            to_sides >= SIDE_CLEARANCE && distance_to_nearest(*place, &self.taken) >= 1.0
        };
        let rated = |place| (place, distance_to_nearest(place, other_levels));
        let (best, _) = places
            .into_iter()
            .filter(is_free)
            .map(rated)
            .max_by(|(_, room), (_, other_room)| room.total_cmp(other_room))?;
        Some(best)
    }
}

/// The greater of the distances across and up, each in its [`CLEARANCE`].
fn distance(place: DVec2, other: DVec2) -> f64 {
    ((place - other).abs() / CLEARANCE).max_element()
}

fn distance_to_nearest(place: DVec2, others: &[DVec2]) -> f64 {
    let distances = others.iter().map(|&other| distance(place, other));
    distances.fold(f64::INFINITY, f64::min)
}
