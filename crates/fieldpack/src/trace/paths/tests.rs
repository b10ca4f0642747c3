//! One small trace in each format.

use std::fs;

use fieldpack_runtime::ErrorKind;
use fieldpack_trace::{Fields, Kind, Seed, TraceOptions, read_seeds};

use super::*;

/// Two particles without a field, in frames at 0, 2 and 4 s. The first comes within the inner
/// radius in its second step. The second starts at 2 s.
fn with_trace<T>(work: impl FnOnce(&mut Trace) -> T) -> T {
    let mut fields = Fields::uniform([0.0; 3], [0.0; 3]);
    fields.inner_radius = 1.0;
    let seeds = [
        Seed {
            time: Some(0.0),
            position: [2.0, 0.0, 0.0],
            velocity: [-1.0, 0.0, 0.0],
        },
        Seed {
            time: Some(2.0),
            position: [5.0, 0.0, 0.0],
            velocity: [0.0, 0.25, 0.0],
        },
    ];
    let options = TraceOptions {
        end: Some(4.0),
        every: Some(2.0),
        step: Some(1.0),
        ..TraceOptions::default()
    };
    work(&mut Trace::new(Kind::Particles, &fields, &seeds, &options).unwrap())
}

fn write_to(output: &Path) -> Result<()> {
    with_trace(|trace| trace_to_file(trace, OutputRequest::new(output), &mut silent))
}

#[test]
fn a_dataset_has_nan_where_a_path_is_not_under_way() {
    let dataset = with_trace(|trace| trace_to_dataset(trace, None, &mut silent)).unwrap();
    let read = |name: &str| dataset.field(name).unwrap().read_all().unwrap().to_f64();
    assert_eq!(dataset.field("y").unwrap().dims(), ["time", "path"]);
    assert_eq!(read("time"), [0.0, 2.0, 4.0]);
    assert_eq!(format!("{:?}", read("y")), "[0.0, NaN, NaN, 0.0, NaN, 0.5]");
    assert_eq!(read("reason"), [2.0, 0.0]);
    assert_eq!(read("steps"), [1.0, 2.0]);
    assert_eq!(read("end_time"), [1.0, 4.0]);
    assert_eq!(read("end_x"), [1.0, 5.0]);
}

#[test]
fn csv_has_each_path_from_its_start_to_its_reason() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("paths.CSV");
    write_to(&output).unwrap();
    let expected = "\
        path,time,x,y,z,vx,vy,vz,reason\n\
        0,0.0,2.0,0.0,0.0,-1.0,0.0,0.0,\n\
        0,1.0,1.0,0.0,0.0,-1.0,0.0,0.0,inner_boundary\n\
        1,2.0,5.0,0.0,0.0,0.0,0.25,0.0,\n\
        1,4.0,5.0,0.5,0.0,0.0,0.25,0.0,finished\n";
    assert_eq!(fs::read_to_string(&output).unwrap(), expected);
    assert_eq!(write_to(&output).unwrap_err().kind(), ErrorKind::Exists);
    assert_eq!(
        write_to(&output.with_extension("txt")).unwrap_err().kind(),
        ErrorKind::Usage
    );
}

#[test]
fn snapshots_are_columns_and_none_is_written_unless_all_may_be() {
    let folder = tempfile::tempdir().unwrap();
    let last = folder.path().join("paths.0000002.ptr");
    fs::write(&last, "precious").unwrap();
    assert_eq!(
        write_to(&folder.path().join("paths.ptr"))
            .unwrap_err()
            .kind(),
        ErrorKind::Exists
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    fs::remove_file(&last).unwrap();
    write_to(&folder.path().join("paths.ptr")).unwrap();
    let columns = [
        [1.0, 5.0],
        [0.0, 0.5],
        [0.0; 2],
        [-1.0, 0.0],
        [0.0, 0.25],
        [0f64; 2],
    ];
    let expected = [bytemuck::bytes_of(&[2u64, 8]), bytemuck::bytes_of(&columns)].concat();
    assert_eq!(fs::read(&last).unwrap(), expected);
}

#[test]
fn seeds_come_back_to_the_bit() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut number = || (rng.f64() - 0.5) * 10f64.powi(rng.i32(-30..30));
    let random_seed = |_| Seed {
        time: Some(number()),
        position: [number(), number(), number()],
        velocity: [number(), number(), number()],
    };
    let seeds: Vec<Seed> = (0..50).map(random_seed).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("seeds.csv");
    write_seeds(&seeds, NewFile::begin(OutputRequest::new(&path)).unwrap()).unwrap();
    assert_eq!(read_seeds(&path, Kind::Particles).unwrap(), seeds);
}
