//! The run's configuration, which alone has the particles' mass and the sparsity threshold.

use std::collections::HashMap;

/// Options by their full names, such as `proton_sparse.minValue`.
pub(crate) struct Config(Option<HashMap<String, Vec<String>>>);

impl Config {
    /// The syntax is that of Boost's program options, after a banner line.
    pub(crate) fn parse(text: Option<&str>) -> Self {
        let (mut options, mut section) = (HashMap::new(), String::new());
        for line in text.unwrap_or_default().lines() {
            let line = line.split('#').next().unwrap_or_default().trim();
            if let Some(name) = line
                .strip_prefix('[')
                .and_then(|line| line.strip_suffix(']'))
            {
                section = format!("{}.", name.trim());
            } else if let Some((key, value)) = line.split_once('=') {
                options
                    .entry(format!("{section}{}", key.trim()))
                    .or_insert_with(Vec::new)
                    .push(value.trim().to_owned());
            }
        }
        Self(text.map(|_| options))
    }

    pub(crate) fn exists(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// Each value of an option that can be repeated.
    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.0
            .as_ref()
            .and_then(|options| options.get(name))
            .into_iter()
            .flatten()
            .map(String::as_str)
    }

    pub(crate) fn number(&self, name: &str) -> Option<f64> {
        self.text(name)?
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    }
}
