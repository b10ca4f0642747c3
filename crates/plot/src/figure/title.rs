//! A figure's title: the file's name, the time and where the picture lies.

use super::{scene::Scene, steps::is_through_time};
use crate::{
    axis::axis_of_steps,
    notation::{Label, Style, axis_symbol},
    text::short_number,
};

/// What a user's title has in place of the time.
const TIME_PLACEHOLDER: &str = "{time}";
const MAX_TIME_DECIMALS: usize = 12;

impl Scene<'_> {
    /// The user's title, or else the file's name, the time and `details`.
    pub fn title(&self, details: &[Label]) -> Label {
        let time = self.time();
        if let Some(title) = &self.plot.title {
            let pieces = title.split(TIME_PLACEHOLDER).map(Label::plain);
            let time = time.unwrap_or_default();
            let join = |title: Label, piece: Label| title.then(&time).then(&piece);
            return pieces.reduce(join).unwrap_or_default();
        }
        let opening = [self.file_name().map(Label::plain), time];
        let parts = opening.into_iter().flatten().chain(details.iter().cloned());
        Label::joined(parts, ",  ")
    }

    /// The input's name without its folder, if there is only one input.
    fn file_name(&self) -> Option<&str> {
        if self.dataset.inputs.len() != 1 {
            return None;
        }
        self.dataset.name.trim_end_matches('/').rsplit('/').next()
    }

    /// The time that is shown, if it is known and there is only one.
    fn time(&self) -> Option<Label> {
        if is_through_time(self.plot) {
            return None;
        }
        let Some(series) = &self.dataset.series else {
            let time = self.step.time()?;
            let number = short_number(time, time.abs() / 1e4);
            return Some(time_caption(&number, self.step.units_of_time()));
        };
        let timeline = series.timeline();
        if timeline.is_counted {
            return Some(Label::plain(&format!("step {}", self.step_index)));
        }
        if let Some(date) = axis_of_steps(self.dataset)?.label(self.step_index) {
            return Some(time_caption(&date, None));
        }
        let time = timeline.times[self.step_index];
        let number = if timeline.times.len() > 1 {
            format!("{time:.*}", decimals_of(&timeline.times))
        } else {
            time.to_string()
        };
        Some(time_caption(
            &number.replace('-', "−"),
            timeline.units.as_deref(),
        ))
    }
}

fn time_caption(number: &str, units: Option<&str>) -> Label {
    match units {
        Some(units) => caption(&format!("t = {number} {units}")),
        None => caption(&format!("t = {number}")),
    }
}

/// Sets a text such as `z = 2 Rᴇ`.
pub(super) fn caption(text: &str) -> Label {
    match text.split_once(" = ") {
        Some((name, value)) => axis_symbol(name)
            .and(" = ", Style::Plain)
            .then(&Label::typeset(value)),
        None => Label::typeset(text),
    }
}

/// The fewest decimals that give each time to a hundredth of the shortest step.
///
/// All steps get as many, so that the title of a movie stands still.
fn decimals_of(times: &[f64]) -> usize {
    let gaps = times
        .array_windows()
        .map(|[earlier, later]| later - earlier);
    let tolerance = gaps.fold(f64::INFINITY, f64::min) / 100.0;
    let are_enough = |&decimals: &usize| {
        let shift = 10f64.powi(decimals as i32);
        let error = |time: &f64| ((time * shift).round() / shift - time).abs();
        times.iter().all(|time| error(time) <= tolerance)
    };
    (0..MAX_TIME_DECIMALS)
        .find(are_enough)
        .unwrap_or(MAX_TIME_DECIMALS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_get_the_decimals_that_tell_them_apart() {
        assert_eq!(decimals_of(&[0.0, 10.02, 20.0]), 0);
        assert_eq!(decimals_of(&[1000.0, 1000.501, 1001.0]), 1);
        assert_eq!(decimals_of(&[0.0, 2.054, 4.11]), 2);
    }
}
