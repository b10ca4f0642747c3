//! The run's configuration. Nothing else in a file has the particles' mass and charge, or the
//! sparsity threshold.

use std::collections::HashMap;

use fieldpack_dataset::Attributes;

use crate::parameters::CONFIG_FILE;

/// A section's name is copied into that of each of its options, so a huge one could take all memory.
/// Real ones are a population's name and a word.
const MAX_SECTION_BYTES: usize = 256;

/// The options of a run.
#[derive(Default)]
pub(crate) struct Config {
    /// Whether the file has a configuration. Only then is an absent option known to have had its
    /// default value.
    pub exists: bool,
    /// The values of each option, by its full name, such as `proton_sparse.minValue`.
    options: HashMap<String, Vec<String>>,
}

impl Config {
    /// The configuration in a dataset's attributes.
    pub(crate) fn of(attrs: &Attributes) -> Self {
        match attrs.get(CONFIG_FILE).and_then(|text| text.as_str()) {
            Some(text) => Self::parse(text),
            None => Self::default(),
        }
    }

    /// The syntax is that of Boost's program options, after a banner line.
    pub(crate) fn parse(text: &str) -> Self {
        let mut options: HashMap<String, Vec<String>> = HashMap::new();
        let mut section_prefix = String::new();
        for line in text.split(['\n', '\r']) {
            let line = line.split('#').next().unwrap_or_default().trim();
            let section = line
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'));
            if let Some(section) = section {
                section_prefix = format!("{}.", section.trim());
            } else if let Some((key, value)) = line.split_once('=')
                && section_prefix.len() <= MAX_SECTION_BYTES
            {
                let name = format!("{section_prefix}{}", key.trim());
                options
                    .entry(name)
                    .or_default()
                    .push(value.trim().trim_matches('"').to_owned());
            }
        }
        Self {
            exists: true,
            options,
        }
    }

    /// Each value of an option that can be repeated.
    pub(crate) fn all(&self, name: &str) -> &[String] {
        self.options.get(name).map_or(&[], Vec::as_slice)
    }

    /// An option's first value.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.all(name).first().map(String::as_str)
    }

    /// An option's first value, if that is a finite number.
    pub(crate) fn number(&self, name: &str) -> Option<f64> {
        let number: f64 = self.text(name)?.parse().ok()?;
        if number.is_finite() {
            Some(number)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_comments_and_repeats() {
        let config = Config::parse(
            "--- banner ---
            ParticlePopulations = proton
            ParticlePopulations=helium
            [ proton_sparse ] # a section
            # minValue = 1
            minValue = 2e-15 # s^3/m^6
            minValue = 3
            limit = inf",
        );
        assert_eq!(config.all("ParticlePopulations"), ["proton", "helium"]);
        assert_eq!(config.number("proton_sparse.minValue"), Some(2e-15));
        assert_eq!(config.number("minValue"), None);
        assert_eq!(config.text("proton_sparse.limit"), Some("inf"));
        assert_eq!(config.number("proton_sparse.limit"), None);
    }

    #[test]
    fn a_section_with_a_huge_name_is_passed_over() {
        let name = "x".repeat(MAX_SECTION_BYTES);
        let config = Config::parse(&format!("[{name}]\nmass = 1\n[helium]\nmass = 4"));
        assert_eq!(config.options.len(), 1);
        assert_eq!(config.number("helium.mass"), Some(4.0));
    }

    #[test]
    fn quotes_and_any_line_ending_change_nothing() {
        for ending in ["\n", "\r\n", "\r"] {
            let config = Config::parse(&["[helium]", "mass = \"4\"", "charge = 2"].join(ending));
            assert_eq!(config.number("helium.mass"), Some(4.0));
            assert_eq!(config.number("helium.charge"), Some(2.0));
        }
    }
}
