//! The symbols that papers use for Vlasiator's variables.
//!
//! A name such as `proton/vg_v_nonthermal` has a population, a mesh's prefix, a *stem* and
//! *qualifiers*. The stem gives the letter, and the others give its subscripts. A name with any part
//! that is not known here has no symbol, so that no two quantities are taken for each other.

use super::label::{Label, Style};
use crate::quantity::XYZ;

const MESH_PREFIXES: [&str; 3] = ["vg_", "fg_", "ig_"];

/// Each stem with its letter and its subscript.
const STEMS: &[(&str, &str, &str)] = &[
    ("b", "B", ""),
    ("beta", "β", ""),
    ("de", "d", "e"),
    ("di", "d", "i"),
    ("e", "E", ""),
    ("electrontemp", "T", "e"),
    ("fac", "J", "∥"),
    ("flux_function", "ψ", ""),
    ("gyrofrequency", "Ω", "c"),
    ("gyrotropy", "Q", ""),
    ("heatflux", "q", ""),
    ("j", "J", ""),
    ("larmor", "r", "L"),
    ("ma", "M", "A"),
    ("mms", "M", "ms"),
    ("ms", "M", "s"),
    ("p", "P", ""),
    ("pdyn", "P", "dyn"),
    ("pdynx", "P", "dyn,x"),
    ("plasmafrequency", "ω", "p"),
    ("potential", "Φ", ""),
    ("poynting", "S", ""),
    ("pressure", "P", ""),
    ("rho", "n", ""),
    ("rhom", "ρ", "m"),
    ("rhon", "n", "e"),
    ("rhoq", "ρ", "q"),
    ("sigmah", "Σ", "H"),
    ("sigmap", "Σ", "P"),
    ("sigmaparallel", "Σ", "∥"),
    ("t", "T", ""),
    ("temperature", "T", ""),
    ("thermalvelocity", "v", "th"),
    ("v", "V", ""),
    ("va", "v", "A"),
    ("vms", "v", "ms"),
    ("vs", "v", "s"),
];

/// Each qualifier with its subscript.
const QUALIFIERS: &[(&str, &str)] = &[
    ("background", "bg"),
    ("convective", "conv"),
    ("gradpe", "∇Pe"),
    ("hall", "Hall"),
    ("magnetic", "mag"),
    ("nonthermal", "nth"),
    ("parallel", "∥"),
    ("perpendicular", "⊥"),
    ("perturbed", "pert"),
    ("thermal", "th"),
    // A mean over a cell is what a figure shows anyway.
    ("vol", ""),
];

const POPULATIONS: [(&str, &str); 4] = [
    ("electron", "e"),
    ("helium", "He"),
    ("oxygen", "O"),
    ("proton", "p"),
];

/// The symbol of a variable, or of its component, magnitude or error, as their fields are named.
pub(crate) fn symbol_of(name: &str) -> Option<Label> {
    for prefix in ["error of ", "relative error of "] {
        if let Some(variable) = name.strip_prefix(prefix) {
            return Some(Label::plain(prefix).then(&symbol_of(variable)?));
        }
    }
    if let Some(vector) = name
        .strip_prefix('|')
        .and_then(|rest| rest.strip_suffix('|'))
    {
        let opened = Label::plain("|").then(&symbol_of(vector)?);
        return Some(opened.and("|", Style::Plain));
    }
    for (index, axis) in XYZ.into_iter().enumerate() {
        let suffixes = [format!(" {axis}"), format!("[{index}]")];
        if let Some(vector) = suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)) {
            return variable_symbol(vector, axis);
        }
    }
    variable_symbol(name, "")
}

fn variable_symbol(name: &str, component: &str) -> Option<Label> {
    let (population, name) = name.split_once('/').unwrap_or(("", name));
    if !population.chars().all(|c| c.is_ascii_alphanumeric()) {
        return None;
    }
    let population = look_up(&POPULATIONS, population).unwrap_or(population);
    let name = MESH_PREFIXES
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))?;

    if let Some(stem @ ("p" | "t")) = name.strip_suffix("_anisotropy") {
        let part = |direction| subscripted(&stem.to_uppercase(), &[direction, population]);
        return Some(Label::joined([part("⊥"), part("∥")], "/"));
    }
    STEMS.iter().find_map(|&(stem, letter, subscript)| {
        let mut subscripts = vec![subscript];
        subscripts.extend(qualifiers_after(stem, name)?);
        subscripts.extend([population, component]);
        Some(subscripted(letter, &subscripts))
    })
}

/// The subscripts of the words that follow `stem`, if `name` begins with that and all are known.
fn qualifiers_after(stem: &str, name: &str) -> Option<Vec<&'static str>> {
    let rest = name.strip_prefix(stem)?;
    if rest.is_empty() {
        return Some(Vec::new());
    }
    let words = rest.strip_prefix('_')?.split('_');
    words.map(|word| look_up(QUALIFIERS, word)).collect()
}

/// A letter with a population as its subscript.
pub(crate) fn population_symbol(letter: &str, population: &str) -> Label {
    let population = look_up(&POPULATIONS, population).unwrap_or(population);
    subscripted(letter, &[population])
}

/// The symbol of an axis of space or of velocity, or else its name.
pub(crate) fn axis_symbol(name: &str) -> Label {
    match name {
        "x" | "y" | "z" | "t" => Label::italic(name),
        "vx" | "vy" | "vz" => subscripted("v", &[&name[1..]]),
        "v_parallel" => subscripted("v", &["∥"]),
        "v_perp1" => subscripted("v", &["⊥1"]),
        "v_perp2" => subscripted("v", &["⊥2"]),
        _ => Label::plain(name),
    }
}

fn subscripted(letter: &str, subscripts: &[&str]) -> Label {
    let mut subscripts = subscripts.to_vec();
    subscripts.retain(|subscript| !subscript.is_empty());
    Label::italic(letter).and(&subscripts.join(","), Style::Subscript)
}

fn look_up(table: &[(&str, &'static str)], word: &str) -> Option<&'static str> {
    let &(_, short) = table.iter().find(|(known, _)| *known == word)?;
    Some(short)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_is_built_from_the_parts_of_a_name() {
        for (name, symbol) in [
            ("vg_b_vol z", "B_z"),
            ("fg_b_perturbed[0]", "B_pert,x"),
            ("|vg_e_hall|", "|E_Hall|"),
            ("proton/vg_rho", "n_p"),
            ("vg_rhom", "ρ_m"),
            ("alpha/vg_v_parallel_thermal", "V_∥,th,alpha"),
            ("helium/vg_t_anisotropy", "T_⊥,He/T_∥,He"),
            ("|relative error of fg_b|", "|relative error of B|"),
        ] {
            assert_eq!(symbol_of(name).unwrap().to_string(), symbol);
        }
    }

    #[test]
    fn a_name_with_an_unknown_part_has_no_symbol() {
        for name in [
            "b",
            "vg_blocks",
            "proton/vg_rho_loss_adjust",
            "vg_v[3]",
            "(proton/vg_rho * 2.0)",
            "-vg_b_vol",
        ] {
            assert_eq!(symbol_of(name), None, "{name}");
        }
    }
}
