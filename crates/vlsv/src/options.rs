//! The options for opening a file.

/// Facts that a file may not state itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The sparsity threshold (`minValue`) that compressed distributions were written with, for a
    /// population or for all. It overrides the one in the file's configuration.
    pub sparsity: Vec<(Option<String>, f64)>,
}

impl Options {
    /// The last threshold that is given for this population or for all.
    pub(crate) fn sparsity_of(&self, population: &str) -> Option<f64> {
        let applies = |name: Option<&str>| name.is_none_or(|name| name == population);
        let (_, threshold) = self
            .sparsity
            .iter()
            .rfind(|(name, _)| applies(name.as_deref()))?;
        Some(*threshold)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_threshold_that_applies_counts() {
        let sparsity = vec![
            (Some("proton".into()), 1.0),
            (None, 2.0),
            (Some("helium".into()), 3.0),
        ];
        let options = Options { sparsity };
        assert_eq!(options.sparsity_of("proton"), Some(2.0));
        assert_eq!(options.sparsity_of("helium"), Some(3.0));
        assert_eq!(Options::default().sparsity_of("proton"), None);
    }
}
