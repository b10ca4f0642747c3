//! The units in which values can be shown, and those that space physicists expect.

use fieldpack::{
    Result,
    constants::{EARTH_RADIUS, ELEMENTARY_CHARGE},
    support::bail,
};

use crate::{axis::Units, text::with_raised_powers};

/// Boltzmann's constant in J/K, and the atomic mass unit in kg, from CODATA 2018.
const BOLTZMANN: f64 = 1.380_649e-23;
const ATOMIC_MASS: f64 = 1.660_539_066_60e-27;
/// The temperature at which kT is one electronvolt.
const ELECTRONVOLT_IN_KELVIN: f64 = ELEMENTARY_CHARGE / BOLTZMANN;

/// The units of one kind of quantity.
struct Family {
    si: &'static str,
    /// Each name with its size in the SI units. The first is customary.
    others: &'static [(&'static str, f64)],
}

#[rustfmt::skip]
const FAMILIES: &[Family] = &[
    Family { si: "T", others: &[("nT", 1e-9), ("pT", 1e-12), ("µT", 1e-6), ("G", 1e-4)] },
    Family { si: "V/m", others: &[("mV/m", 1e-3), ("µV/m", 1e-6)] },
    Family { si: "V", others: &[("kV", 1e3)] },
    Family { si: "A/m^2", others: &[("nA/m^2", 1e-9), ("µA/m^2", 1e-6), ("pA/m^2", 1e-12)] },
    Family { si: "A/m", others: &[("mA/m", 1e-3)] },
    Family { si: "1/m^3", others: &[("cm^-3", 1e6)] },
    Family { si: "kg/m^3", others: &[("amu/cm^3", 1e6 * ATOMIC_MASS), ("g/cm^3", 1e3)] },
    Family { si: "C/m^3", others: &[("e/cm^3", 1e6 * ELEMENTARY_CHARGE)] },
    Family { si: "m/s", others: &[("km/s", 1e3)] },
    Family { si: "m", others: &[("km", 1e3), ("Rᴇ", EARTH_RADIUS)] },
    Family { si: "Pa", others: &[("nPa", 1e-9), ("pPa", 1e-12), ("hPa", 1e2)] },
    Family { si: "K", others: &[
        ("MK", 1e6), ("eV", ELECTRONVOLT_IN_KELVIN), ("keV", 1e3 * ELECTRONVOLT_IN_KELVIN),
    ] },
    Family { si: "W/m^2", others: &[("mW/m^2", 1e-3), ("µW/m^2", 1e-6)] },
    Family { si: "W/m^3", others: &[("pW/m^3", 1e-12), ("nW/m^3", 1e-9)] },
    Family { si: "J/m^3", others: &[
        ("keV/cm^3", 1e9 * ELEMENTARY_CHARGE), ("eV/cm^3", 1e6 * ELEMENTARY_CHARGE),
    ] },
    Family { si: "T/m", others: &[("nT/Rᴇ", 1e-9 / EARTH_RADIUS), ("nT/km", 1e-12)] },
    Family { si: "Wb/m", others: &[("nT Rᴇ", 1e-9 * EARTH_RADIUS), ("Wb/km", 1e-3)] },
    Family { si: "mho", others: &[("S", 1.0)] },
    Family { si: "s^3/m^6", others: &[
        ("s^3/m^6", 1.0), ("s^3/km^6", 1e-18), ("s^3/cm^6", 1e12),
    ] },
    Family { si: "s^2/m^5", others: &[
        ("s^2/m^5", 1.0), ("s^2/km^5", 1e-15), ("s^2/cm^5", 1e10),
    ] },
];

/// Other ways to write units, each with the name that [`FAMILIES`] has.
const SYNONYMS: [(&str, &str); 12] = [
    ("m^-3", "1/m^3"),
    ("m-3", "1/m^3"),
    ("/m^3", "1/m^3"),
    ("1/cm^3", "cm^-3"),
    ("/cm^3", "cm^-3"),
    ("cm-3", "cm^-3"),
    ("/cc", "cm^-3"),
    ("m s-1", "m/s"),
    ("T m", "Wb/m"),
    ("T*m", "Wb/m"),
    ("Re", "Rᴇ"),
    ("R_E", "Rᴇ"),
];

/// Whose habits decide the units that a variable gets by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Customs {
    /// Nobody's. Air at 300 K is not to be shown in MK.
    AsStored,
    Magnetosphere,
    /// Its currents are a thousand times as dense.
    Ionosphere,
}

/// The default units for a variable that is stored in `stored`.
pub(crate) fn customary_units(stored: &str, customs: Customs) -> Units {
    let family = FAMILIES.iter().find(|family| is_same(stored, family.si));
    match (family, customs) {
        (None, _) | (_, Customs::AsStored) => Units::new(stored, 1.0),
        (Some(family), Customs::Ionosphere) if family.si == "A/m^2" => Units::new("µA/m^2", 1e-6),
        (Some(family), _) => {
            let (name, size) = family.others[0];
            Units::new(name, size)
        }
    }
}

/// The units that are called `wanted`, for a variable that is stored in `stored`.
pub(crate) fn named_units(stored: &str, wanted: &str) -> Result<Units> {
    if is_same(wanted, stored) {
        return Ok(Units::new(stored, 1.0));
    }
    for family in FAMILIES {
        let Some(stored_units) = family.find(stored) else {
            continue;
        };
        if let Some(units) = family.find(wanted) {
            return Ok(Units::new(&units.name, units.size / stored_units.size));
        }
        let mut names: Vec<String> = family.all().map(|units| typed(&units.name)).collect();
        names.dedup();
        bail!(Usage, "{wanted:?} is none of {}", names.join(", "));
    }
    if stored.is_empty() {
        bail!(Usage, "it has no units, so it cannot be shown in {wanted}");
    }
    bail!(Usage, "{stored} cannot be converted to {wanted}")
}

impl Family {
    fn all(&self) -> impl Iterator<Item = Units> {
        let others = self.others.iter().copied();
        let all = std::iter::once((self.si, 1.0)).chain(others);
        all.map(|(name, size)| Units::new(name, size))
    }

    fn find(&self, name: &str) -> Option<Units> {
        self.all().find(|units| is_same(name, &units.name))
    }
}

/// Whether `written` is a way to write the units that are called `name`.
fn is_same(written: &str, name: &str) -> bool {
    let normal = |text: &str| with_raised_powers(&typed(text)).replace(' ', "");
    let written = normal(written);
    let is_synonym = |&(synonym, known): &(&str, &str)| known == name && normal(synonym) == written;
    written == normal(name) || SYNONYMS.iter().any(is_synonym)
}

/// A name as it is typed on a keyboard.
fn typed(name: &str) -> String {
    // The micro sign and the Greek letter look alike.
    name.replace(['µ', 'μ'], "u").replace('ᴇ', "E")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plasmas_si_units_are_replaced() {
        let name = |stored, customs| customary_units(stored, customs).name;
        assert_eq!(name("m^-3", Customs::Magnetosphere), "cm^-3");
        assert_eq!(name("A/m^2", Customs::Magnetosphere), "nA/m^2");
        assert_eq!(name("A/m^2", Customs::Ionosphere), "µA/m^2");
        assert_eq!(name("eV", Customs::Ionosphere), "eV");
        assert_eq!(name("K", Customs::AsStored), "K");
    }

    #[test]
    fn units_are_found_however_they_are_written() {
        for wanted in ["cm^-3", "cm⁻³", "1/cm³", "/cc"] {
            assert_eq!(named_units("1/m^3", wanted).unwrap().size, 1e6, "{wanted}");
        }
        assert_eq!(named_units("m", "RE").unwrap().name, "Rᴇ");
        assert_eq!(named_units("A/m^2", "uA/m^2").unwrap().size, 1e-6);
        assert_eq!(named_units("furlong", "furlong").unwrap().size, 1.0);
    }

    #[test]
    fn a_size_is_counted_in_the_stored_units() {
        let size = |stored, wanted| named_units(stored, wanted).unwrap().size;
        assert!((size("eV", "keV") - 1e3).abs() < 1e-9);
        // The NRL Plasma Formulary has 1.1604e4 K.
        assert!((size("K", "eV") - 11604.5).abs() < 0.1);
    }

    #[test]
    fn units_of_another_kind_are_refused() {
        let refusal = named_units("T", "km/s").unwrap_err().to_string();
        assert_eq!(refusal, r#""km/s" is none of T, nT, pT, uT, G"#);
        assert!(named_units("", "nT").is_err());
        assert!(named_units("K", "mK").is_err());
    }
}
