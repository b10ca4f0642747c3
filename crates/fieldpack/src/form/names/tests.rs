use fastrand::Rng;

use super::{
    FileNameCase::{Insensitive, Sensitive},
    *,
};

/// The paths of plain variables, of which only `t` and `lat:N` are coordinates.
fn claim_tree(names: &[impl AsRef<str>], case: FileNameCase) -> TreePaths {
    let variable = |name| PlainVariable {
        name,
        is_coordinate: name == "t" || name == "lat:N",
    };
    let variables: Vec<PlainVariable> = names.iter().map(AsRef::as_ref).map(variable).collect();
    PathAllocator::new(case).claim_tree(&[], &variables)
}

fn paths(names: &[&str], case: FileNameCase) -> Vec<String> {
    let tree = claim_tree(names, case);
    names
        .iter()
        .map(|&name| tree.variables[name].clone())
        .collect()
}

/// Distinct names of so few pieces that they often clash.
fn random_names(random: &mut Rng) -> Vec<String> {
    const PIECES: [&str; 10] = ["a", "A", "_", "_2", "?", "*", ".", "/", "\n", "zarr.json"];
    let mut names = BTreeSet::new();
    for _ in 0..30 {
        let piece_count = random.usize(..4);
        names.insert(
            (0..piece_count)
                .map(|_| random.choice(PIECES).unwrap())
                .collect(),
        );
    }
    names.into_iter().collect()
}

#[test]
fn a_safe_name_is_never_anothers_path() {
    assert_eq!(
        paths(&["u?", "u*", "u_", "u__2"], Sensitive),
        ["u__3", "u__4", "u_", "u__2"]
    );
    assert_eq!(
        paths(&["E<1/v", "E>1/v", "E_1"], Sensitive),
        ["E_1_2/v", "E_1_3/v", "E_1"]
    );
    assert_eq!(paths(&["a", "a/b", "/c"], Sensitive), ["a_2", "a/b", "v/c"]);
}

#[test]
fn a_number_does_not_make_a_name_reserved() {
    assert_eq!(
        paths(&["_", "?", "g/_", "g/*"], Sensitive),
        ["_", "v__2", "g/_", "g/v__2"]
    );
    assert!(could_have_path("?", "v__2"));
}

#[test]
fn case_matters_unless_the_file_system_ignores_it() {
    assert_eq!(paths(&["T", "t", "T_2"], Sensitive), ["T", "t", "T_2"]);
    assert_eq!(paths(&["T", "t", "T_2"], Insensitive), ["T_3", "t", "T_2"]);
}

#[test]
fn a_coordinate_keeps_what_only_windows_refuses() {
    assert_eq!(paths(&["lat:N", "lon:E"], Sensitive), ["lat:N", "lon_E"]);
}

#[test]
fn names_are_made_safe() {
    assert_eq!(safe_name("proton/vg_rho"), "proton__vg_rho");
    assert_eq!(safe_name("a<b>\t"), "a_b__");
    assert_eq!(safe_name(""), "v");
    assert_eq!(safe_name(".hidden"), "v.hidden");
    assert_eq!(safe_name("/x"), "v__x");
    assert_eq!(safe_name("zarr.json"), "vzarr.json");
    assert_eq!(safe_name(&"é".repeat(70)), "é".repeat(60));
}

#[test]
fn variables_on_a_mesh_keep_clear_of_its_arrays() {
    let mut allocator = PathAllocator::new(Sensitive);
    assert!(allocator.try_claim("grid/x"));
    let paths = allocator.claim_in_group("grid", &["x", "p/v", "p__v"]);
    assert_eq!(paths, ["grid/x_2", "grid/p__v_2", "grid/p__v"]);
}

#[test]
fn a_name_that_was_copied_to_another_array_is_noticed() {
    assert!(could_have_path(
        "proton/vg_rho",
        "vg/level0/proton__vg_rho_2"
    ));
    assert!(!could_have_path(
        "proton/vg_rho",
        "vg/level0/proton__vg_rho_copy"
    ));
    assert!(!could_have_path("rho", "pressure"));
}

#[test]
fn random_names_get_distinct_safe_paths_in_their_groups() {
    let mut random = Rng::with_seed(1);
    for case in [Sensitive, Insensitive].repeat(100) {
        let names = random_names(&mut random);
        let tree = claim_tree(&names, case);
        assert_eq!(tree.variables.len(), names.len());

        let mut files = HashSet::new();
        for (name, path) in tree.variables.iter().chain(&tree.groups) {
            let file = match case {
                Sensitive => path.clone(),
                Insensitive => path.to_lowercase(),
            };
            assert!(files.insert(file), "{path:?} is given out twice");
            assert!(!path.contains(['?', '*', '\n']), "{path:?}");
            assert!(!path.split('/').any(is_reserved), "{path:?}");
            assert!(could_have_path(name, path), "{name:?} at {path:?}");
            match name.rsplit_once('/') {
                Some((group, _)) => {
                    assert_eq!(parent_prefix(path), format!("{}/", tree.groups[group]));
                }
                None => assert!(!path.contains('/')),
            }
        }
    }
}

#[test]
fn random_safe_names_are_kept() {
    let mut random = Rng::with_seed(2);
    for _ in 0..200 {
        let names = random_names(&mut random);
        let tree = claim_tree(&names, Sensitive);
        for name in &names {
            // A variable yields to a group of the same name.
            if safe_name(name) == *name && !tree.groups.contains_key(name) {
                assert_eq!(tree.variables[name], *name);
            }
        }
    }
}
