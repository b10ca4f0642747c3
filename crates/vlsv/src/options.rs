//! The options for opening a file.

/// Facts that a file may not state itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The thresholds that override those in the file's configuration.
    pub sparsity: Vec<Sparsity>,
}

/// The sparsity threshold (`minValue`) that compressed distributions were written with.
#[derive(Clone, Debug)]
pub struct Sparsity {
    /// The population that it is for. Without one, it is for all.
    pub population: Option<String>,
    /// The threshold, in s³/m⁶.
    pub threshold: f64,
}

impl Sparsity {
    fn applies_to(&self, population: &str) -> bool {
        self.population
            .as_ref()
            .is_none_or(|name| name == population)
    }
}

impl Options {
    /// The last threshold that is given for this population or for all.
    pub(crate) fn sparsity_of(&self, population: &str) -> Option<f64> {
        let last = self
            .sparsity
            .iter()
            .rfind(|given| given.applies_to(population))?;
        Some(last.threshold)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_threshold_that_applies_counts() {
        let sparsity = vec![
            Sparsity {
                population: Some("proton".into()),
                threshold: 1.0,
            },
            Sparsity {
                population: None,
                threshold: 2.0,
            },
            Sparsity {
                population: Some("helium".into()),
                threshold: 3.0,
            },
        ];
        let options = Options { sparsity };
        assert_eq!(options.sparsity_of("proton"), Some(2.0));
        assert_eq!(options.sparsity_of("helium"), Some(3.0));
        assert_eq!(Options::default().sparsity_of("proton"), None);
    }
}
