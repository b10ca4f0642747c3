//! Chooses the variables of a dataset that paths move in.

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Result, bail, ensure};

/// Which of a dataset's variables to trace in, and which of its axes wrap around.
#[derive(Clone, Debug, Default)]
pub struct FieldOptions {
    /// The name of B. The default is the first of `vg_b_vol`, `fg_b_vol` and `fg_b` that is stored.
    pub magnetic: Option<String>,
    /// The name of E, with the same kind of default. `none` leaves E out.
    pub electric: Option<String>,
    /// The periodic axes. The default is those of the run.
    pub periodic: Option<[bool; 3]>,
}

/// The vectors that were chosen.
pub(crate) struct VariableNames {
    pub magnetic: String,
    pub electric: Option<String>,
}

impl FieldOptions {
    /// Parses the periodic axes from letters such as `xz`, or from `none`.
    pub fn periodic_axes(letters: &str) -> Result<[bool; 3]> {
        let is_valid = letters == "none" || letters.chars().all(|letter| "xyz,".contains(letter));
        ensure!(
            is_valid,
            Usage,
            "the periodic axes are letters such as xz, or none"
        );
        Ok(['x', 'y', 'z'].map(|axis| letters.contains(axis)))
    }

    /// The variable that is taken for B if none is named.
    pub fn usual_b(dataset: &Dataset) -> Result<String> {
        choose_vector(dataset, None, USUAL_B, "name a vector")
    }

    pub(crate) fn choose_variables(&self, dataset: &Dataset) -> Result<VariableNames> {
        let magnetic = choose_vector(
            dataset,
            self.magnetic.as_deref(),
            USUAL_B,
            "name B with --b",
        )?;
        let advice = "name E with --e, or give --e none";
        let electric = match self.electric.as_deref() {
            Some("none") => None,
            given => Some(choose_vector(dataset, given, USUAL_E, advice)?),
        };
        Ok(VariableNames { magnetic, electric })
    }
}

// Each of these can be derived from the next.
const USUAL_B: [&str; 3] = ["vg_b_vol", "fg_b_vol", "fg_b"];
const USUAL_E: [&str; 3] = ["vg_e_vol", "fg_e_vol", "fg_e"];

/// The name that is given, or else one of the usual ones. `advice` ends the error if there is none.
fn choose_vector(
    dataset: &Dataset,
    given: Option<&str>,
    usual: [&str; 3],
    advice: &str,
) -> Result<String> {
    let stored = usual
        .into_iter()
        .find(|&name| dataset.variables().any(|stored| stored == name));
    // An old file has them only as derived variables, of which the last is nearest to its data.
    let derived = || usual.into_iter().rfind(|name| dataset.field(name).is_ok());
    let Some(name) = given.or(stored).or_else(derived) else {
        bail!(
            UnknownName,
            "{}: it has none of {}: {advice}",
            dataset.name,
            usual.join(", ")
        )
    };
    let is_vector = dataset.field(name)?.components() == 3;
    ensure!(is_vector, Usage, "{}: {name} is not a vector", dataset.name);
    Ok(name.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{assert_fails, sampled, unit_grid};

    fn dataset_with(stored: &[&str], derived: &[&str]) -> Dataset {
        let vector = |name: &&str| sampled(name, unit_grid([1; 3]), |_| [0.0; 3]);
        Dataset {
            fields: stored.iter().map(vector).collect(),
            derived: derived.iter().map(vector).collect(),
            ..Dataset::default()
        }
    }

    #[test]
    fn a_stored_vector_is_preferred_to_what_is_derived_from_it() {
        let usual_b = |stored, derived| FieldOptions::usual_b(&dataset_with(stored, derived));
        assert_eq!(usual_b(&["fg_b", "vg_b_vol"], &[]).unwrap(), "vg_b_vol");
        assert_eq!(usual_b(&["fg_b"], &["vg_b_vol"]).unwrap(), "fg_b");
        assert_eq!(usual_b(&["B"], &["fg_b", "vg_b_vol"]).unwrap(), "fg_b");
        assert_fails(
            usual_b(&["B"], &[]),
            "it has none of vg_b_vol, fg_b_vol, fg_b",
        );
    }

    #[test]
    fn e_is_left_out_only_on_request() {
        let dataset = dataset_with(&["fg_b"], &[]);
        assert_fails(
            FieldOptions::default().choose_variables(&dataset),
            "give --e none",
        );
        let options = FieldOptions {
            electric: Some("none".into()),
            ..FieldOptions::default()
        };
        assert_eq!(options.choose_variables(&dataset).unwrap().electric, None);
    }

    #[test]
    fn periodic_axes_are_letters() {
        assert_eq!(FieldOptions::periodic_axes("z,x"), Ok([true, false, true]));
        assert_eq!(FieldOptions::periodic_axes("none"), Ok([false; 3]));
        assert_fails(FieldOptions::periodic_axes("yes"), "letters such as xz");
    }
}
