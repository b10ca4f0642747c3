//! Chooses the formats to try, from a budget and an error limit.
//!
//! A texture's size follows from its plan, so the budget is applied here. Its error is known only
//! once it is encoded, so under an error limit several plans remain, to be tried in turn.

use fieldpack_dataset::Field;
use fieldpack_runtime::{Result, ensure};

use crate::{format::ViewFormat, options::TextureOptions, plan::Plan};

/// The formats that suit a number of components, from the smallest to the most faithful.
fn candidate_formats(components: usize) -> &'static [&'static str] {
    match components {
        1 => &["bc4", "u8", "u16", "f32"],
        2 => &["bc5", "u8x2", "u16x2", "f32x2"],
        3 => &["bc1", "bc7", "u8x4", "u16x4", "f32x4"],
        _ => &["bc7", "u8x4", "u16x4", "f32x4"],
    }
}

impl TextureOptions {
    /// The plans to try, smallest first. There is at least one, and without `max_error` just one.
    pub fn plans(&self, field: &Field) -> Result<Vec<Plan>> {
        if let Some(limit) = self.max_error {
            ensure!(
                limit >= 0.0,
                Usage,
                "the error limit {limit} is not zero or more"
            );
        }
        let mut plans = self.candidate_plans(field)?;
        if let Some(budget) = self.budget {
            let smallest = plans.iter().map(Plan::bytes).min().unwrap_or(0);
            ensure!(
                smallest <= budget,
                Usage,
                "{} takes at least {smallest} bytes, which is above the budget of {budget}",
                field.name
            );
            plans.retain(|plan| plan.bytes() <= budget);
        }
        if self.max_error.is_some() {
            return Ok(plans);
        }
        let most_faithful = plans.len() - 1;
        Ok(plans.split_off(most_faithful))
    }

    fn candidate_plans(&self, field: &Field) -> Result<Vec<Plan>> {
        let has_limit = self.budget.is_some() || self.max_error.is_some();
        if self.format.is_some() || !has_limit {
            return Ok(vec![Plan::new(
                field,
                self.format.unwrap_or_default(),
                self,
            )?]);
        }
        let components = Plan::new(field, ViewFormat::NONE, self)?.components;
        let mut plans = Vec::new();
        for name in candidate_formats(components) {
            let plan = Plan::new(field, name.parse()?, self)?;
            // Compression would turn labels into values between them.
            if !(plan.categorical && plan.storage.is_compressed()) {
                plans.push(plan);
            }
        }
        Ok(plans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{field_of, zeros};

    fn formats(field: &Field, budget: Option<usize>, max_error: Option<f64>) -> Result<String> {
        let options = TextureOptions {
            budget,
            max_error,
            ..TextureOptions::default()
        };
        let plans = options.plans(field)?;
        let names: Vec<String> = plans.iter().map(|plan| plan.format.to_string()).collect();
        Ok(names.join(" "))
    }

    #[test]
    fn a_budget_alone_chooses_the_most_faithful_format_that_fits() {
        let field = zeros(&[8, 8]);
        assert_eq!(formats(&field, Some(256), None).unwrap(), "f32");
        assert_eq!(formats(&field, Some(255), None).unwrap(), "u16");
        assert_eq!(formats(&field, Some(32), None).unwrap(), "bc4");
        let message = formats(&field, Some(31), None).unwrap_err().to_string();
        assert!(message.contains("at least 32 bytes"), "{message}");
    }

    #[test]
    fn an_error_limit_leaves_all_formats_within_the_budget() {
        let vectors = zeros(&[8, 8, 3]);
        assert_eq!(
            formats(&vectors, Some(256), Some(0.1)).unwrap(),
            "bc1 bc7 u8x4"
        );
        assert!(formats(&vectors, None, Some(f64::NAN)).is_err());
    }

    #[test]
    fn labels_are_not_compressed() {
        let labels = field_of(&[0i32; 64], &[8, 8]);
        assert_eq!(formats(&labels, None, Some(0.0)).unwrap(), "u8 u16 f32");
    }
}
