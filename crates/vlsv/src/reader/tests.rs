//! Whole files: the example, which Vlasiator wrote, and small ones that are built here.

use fieldpack_dataset::constants::PROTON_MASS;
use serde_json::json;

use super::*;
use crate::testing::{TestFile, assert_fails, open_bytes, read_everything, replaced};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/bulk.vlsv");

fn example() -> Dataset {
    open(EXAMPLE.as_ref(), &Options::default()).unwrap()
}

#[test]
fn the_example_has_its_meshes_and_its_marks() {
    let dataset = example();
    assert_eq!(dataset.fields.len(), 15);
    assert_eq!(read_everything(&dataset), Ok(()));
    assert_eq!(dataset.attrs["ranks"], 4);
    assert_eq!(dataset.attrs[TENSOR_ORDER_BY_RELEASE], "xy,xz,yz");
    for mesh in [SPATIAL_GRID, FSGRID] {
        let grid = dataset.grid(mesh).unwrap();
        assert_eq!(grid.shape, [62, 1, 49]);
        assert_eq!(grid.periodic, [false, true, false]);
    }
}

/// The run wrote these variables on both meshes, whose rows are in quite different orders.
#[test]
fn the_two_meshes_of_the_example_agree_cell_by_cell() {
    let dataset = example();
    let read = |name: &str| dataset.field(name).unwrap().read_all().unwrap().to_f64();
    assert_eq!(read("vg_boundarytype"), read("fg_boundarytype"));
    // The two densities are not copies of each other, and differ by up to 1.3%.
    let mass_densities = read("fg_rhom");
    for (density, mass_density) in read("proton/vg_rho").into_iter().zip(mass_densities) {
        assert!((density * PROTON_MASS - mass_density).abs() <= 0.02 * mass_density);
    }
}

#[test]
fn the_distributions_of_the_example_integrate_to_its_density() {
    let dataset = example();
    let population = dataset.population(None).unwrap();
    let densities = dataset.field("proton/vg_rho").unwrap();
    let mut compared = 0;
    for &cell in population.cells().unwrap() {
        let integral = population.vdf(cell).unwrap().moments().density;
        if integral > 0.0 {
            let stored = densities.cells(&[cell]).unwrap().to_f64()[0];
            assert!(
                (integral / stored - 1.0).abs() < 1e-3,
                "{integral} is not {stored}"
            );
            compared += 1;
        }
    }
    assert!(compared >= 5);
}

#[test]
fn changed_digits_in_the_footer_never_cause_a_panic() {
    let sound = std::fs::read(EXAMPLE).unwrap();
    let footer_start = u64::from_le_bytes(sound[8..16].try_into().unwrap()) as usize;
    let digits: Vec<usize> = (footer_start..sound.len())
        .filter(|&index| sound[index].is_ascii_digit())
        .collect();
    let mut rng = fastrand::Rng::with_seed(4);
    let mut refused = 0;
    for _ in 0..150 {
        let mut bytes = sound.clone();
        bytes[digits[rng.usize(..digits.len())]] = rng.u8(b'0'..=b'9');
        let dataset = open_bytes(&bytes, &Options::default());
        if dataset
            .and_then(|dataset| read_everything(&dataset))
            .is_err()
        {
            refused += 1;
        }
    }
    assert!(refused > 30, "only {refused} were refused");
}

#[test]
fn a_damaged_variable_leaves_the_others_readable() {
    let bytes = TestFile::one_cell()
        .variable("too_long", 1, &[1f32, 2.0])
        .variable("unknown_type", 1, &[1i8])
        .table("VARIABLE", "name=fg_b mesh=fsgrid", 3, &[0f32; 3])
        .variable("sound", 1, &[3f32])
        .bytes();
    let bytes = replaced(&bytes, r#"datatype="int""#, r#"datatype="unknown""#);
    let dataset = open_bytes(&bytes, &Options::default()).unwrap();
    assert_fails(
        dataset.field("too_long"),
        "variable too_long: it has 2 rows for 1 cells",
    );
    assert_fails(
        dataset.field("unknown_type"),
        r#"holds "unknown" of 1 bytes"#,
    );
    assert_fails(dataset.field("fg_b"), "the file has no fsgrid mesh");
    assert_eq!(
        dataset.field("sound").unwrap().read_all().unwrap().to_f64(),
        [3.0]
    );
}

#[test]
fn a_variable_of_an_unknown_mesh_is_its_rows() {
    let file = TestFile::one_cell().table("VARIABLE", "name=x mesh=probes", 2, &[1u8, 2, 3, 4]);
    let field = file.dataset().field("x").unwrap();
    assert_eq!(field.dims(), ["probes_row", "component_2"]);
    assert_eq!(field.mesh, None);
    assert_eq!(field.read_all().unwrap().bytes(), [1, 2, 3, 4]);
    assert_fails(
        file.variable("x", 1, &[0u8]).open(),
        "two meshes have a variable called",
    );
}

#[test]
fn an_old_file_gives_its_mesh_in_parameters() {
    let mut file = TestFile::default().variable("CellID", 1, &[1u64]);
    assert_fails(
        file.open(),
        "neither MESH_BBOX nor the parameter xcells_ini",
    );
    for (axis, max) in [("x", 1.0), ("y", 2.0), ("z", 3.0)] {
        file = file
            .parameter(&format!("{axis}cells_ini"), 1u32)
            .parameter(&format!("{axis}min"), -max)
            .parameter(&format!("{axis}max"), max);
    }
    let grid = file.dataset().grid(SPATIAL_GRID).unwrap();
    assert_eq!(grid.extent(), [-1.0, -2.0, -3.0, 1.0, 2.0, 3.0]);
}

#[test]
fn the_tensor_order_is_dated_only_by_marks_that_agree() {
    let order = |file: TestFile| file.dataset().attrs.get(TENSOR_ORDER_BY_RELEASE).cloned();
    let old = || TestFile::one_cell().variable("PTensorOffDiagonal", 3, &[0f32; 3]);
    let dated_new = |file: TestFile| file.table("MESH_DOMAIN_EXTENTS", "", 6, &[0f64; 6]);
    assert_eq!(order(TestFile::one_cell()), None);
    assert_eq!(order(old()), Some(json!("yz,xz,xy")));
    assert_eq!(
        order(TestFile::one_cell().mesh(FSGRID, [1; 3], 1)),
        Some(json!("yz,xz,xy"))
    );
    assert_eq!(
        order(dated_new(TestFile::one_cell())),
        Some(json!("xy,xz,yz"))
    );
    assert_eq!(order(dated_new(old())), None);
}
