//! Whole traces, against motions that are known exactly.

use std::{
    f64::consts::{PI, TAU},
    num::NonZero,
};

use fieldpack_array::{Array, DataType, Region, ViewMut};
use fieldpack_dataset::{
    Field, Point, Source, Staggering,
    constants::{EARTH_RADIUS, ELEMENTARY_CHARGE, PROTON_MASS},
};
use fieldpack_runtime::{bail, silent};

use super::*;
use crate::{
    FieldOptions, Shell,
    testing::{assert_fails, dataset_of, magnetic_fields, sampled, series_of, unit_grid},
};

const ZERO: Point = [0.0; 3];

/// Options for particles with q/m = 1, whose gyrofrequency is thus |B|.
fn until(end: f64) -> TraceOptions {
    TraceOptions {
        end: Some(end),
        mass: 1.0,
        charge: 1.0,
        ..TraceOptions::default()
    }
}

fn seed(position: Point, velocity: Point) -> Seed {
    Seed {
        time: None,
        position,
        velocity,
    }
}

/// All paths in each frame.
fn run(
    kind: Kind,
    fields: &Fields,
    seeds: &[Seed],
    options: &TraceOptions,
) -> Result<Vec<Vec<Path>>> {
    let mut frames = Vec::new();
    let keep_frame = |_, _, paths: &[Path]| {
        frames.push(paths.to_vec());
        Ok(())
    };
    Trace::new(kind, fields, seeds, options)?.run(keep_frame, &mut silent)?;
    Ok(frames)
}

/// One path in each frame.
fn history(kind: Kind, fields: &Fields, seed: Seed, options: &TraceOptions) -> Vec<Path> {
    run(kind, fields, &[seed], options).unwrap().concat()
}

fn final_path(kind: Kind, fields: &Fields, seed: Seed, options: &TraceOptions) -> Path {
    history(kind, fields, seed, options).pop().unwrap()
}

#[track_caller]
fn assert_near(found: DVec3, expected: Point, tolerance: f64) {
    assert!(
        found.distance(expected.into()) <= tolerance,
        "{found} is not {expected:?}"
    );
}

#[test]
fn a_particle_gyrates_on_a_helix_in_the_sense_of_its_charge() {
    let fields = Fields::uniform(ZERO, [0.0, 0.0, 2.0]);
    for charge in [1.0, -1.0] {
        for step in [None, Some(1e-3)] {
            let options = TraceOptions {
                step,
                charge,
                tolerance: 1e-8,
                ..until(10.0)
            };
            for path in history(
                Kind::Particles,
                &fields,
                seed(ZERO, [6.0, 0.0, 1.0]),
                &options,
            ) {
                let (sin, cos) = (2.0 * path.at).sin_cos();
                assert_near(
                    path.position,
                    [3.0 * sin, 3.0 * charge * (cos - 1.0), path.at],
                    1e-3,
                );
                assert!((path.velocity.length_squared() - 37.0).abs() < 1e-9);
            }
        }
    }
}

#[test]
fn a_particle_from_rest_and_its_guiding_centre_drift_at_e_cross_b() {
    let fields = Fields::uniform([0.0, 6.0, 0.0], [0.0, 0.0, 2.0]);
    // After whole periods of π the particle is at rest again.
    let options = TraceOptions {
        tolerance: 1e-8,
        ..until(5.0 * PI)
    };
    for kind in [Kind::Particles, Kind::GuidingCentres] {
        let path = final_path(kind, &fields, Seed::default(), &options);
        assert_near(path.position, [3.0 * 5.0 * PI, 0.0, 0.0], 1e-3);
        assert_eq!(path.end, Some(End::Finished));
    }
}

#[test]
fn fixed_steps_backward_undo_those_forward() {
    let fields = Fields::dipole([1e-4, 0.0, 0.0], ZERO);
    let start = seed([4e7, 0.0, 0.0], [1e6, 2e6, 1e6]);
    let mut options = TraceOptions {
        end: Some(20.0),
        step: Some(0.01),
        ..TraceOptions::default()
    };
    let there = final_path(Kind::Particles, &fields, start, &options);
    assert_eq!(there.steps, 2000);
    assert!(there.position.distance(start.position.into()) > 1e5);

    options.start = Some(20.0);
    options.end = Some(0.0);
    let turned = seed(there.position.into(), there.velocity.into());
    assert_near(
        final_path(Kind::Particles, &fields, turned, &options).position,
        start.position,
        1e-3,
    );
}

/// In the equator's plane the speed is 3·(W⊥ + 2W∥)/(q·B·r), from the gradient and the curvature.
#[test]
fn a_proton_drifts_westward_around_a_dipole() {
    let radius = 4e7;
    let strength = 7.8e15 / f64::powi(radius, 3);
    let perpendicular_energy = PROTON_MASS * 25e12 / 2.0;
    let parallel_energy = PROTON_MASS * 4e12 / 2.0;
    let speed = 3.0 * (perpendicular_energy + 2.0 * parallel_energy)
        / (ELEMENTARY_CHARGE * strength * radius);

    let quarter_period = TAU * radius / speed / 4.0;
    let options = TraceOptions {
        end: Some(quarter_period),
        ..TraceOptions::default()
    };
    let start = seed([radius, 0.0, 0.0], [3e6, 4e6, 2e6]);
    let path = final_path(
        Kind::GuidingCentres,
        &Fields::dipole(ZERO, ZERO),
        start,
        &options,
    );
    assert_near(path.position, [0.0, -radius, 0.0], 1e-6 * radius);
    let [.., parallel_speed, moment, perpendicular_speed] = path.row();
    assert_eq!(parallel_speed, 2e6);
    assert!((moment * strength / perpendicular_energy - 1.0).abs() < 1e-12);
    assert!((perpendicular_speed - 5e6).abs() < 1.0);
}

/// A line of a dipole is r = L·cos²λ, where λ is the latitude.
#[test]
fn dipole_lines_keep_their_shell_and_end_on_the_ground() {
    let shell = 4.0 * EARTH_RADIUS;
    for (backward, hemisphere) in [(false, 1.0), (true, -1.0)] {
        let options = TraceOptions {
            backward,
            ..TraceOptions::default()
        };
        let start = seed([0.0, shell, 0.0], ZERO);
        let line = history(
            Kind::FieldLines,
            &Fields::dipole(ZERO, ZERO),
            start,
            &options,
        );
        for Path { position, .. } in &line {
            let cos_latitude = position.y / position.length();
            assert!((position.length() - shell * cos_latitude.powi(2)).abs() < 1.0);
        }
        let foot = line.last().unwrap();
        assert_eq!(foot.end, Some(End::InnerBoundary));
        assert_near(
            foot.position / EARTH_RADIUS,
            [0.0, 0.5, hemisphere * 0.75f64.sqrt()],
            1e-3,
        );
        assert!(line.len() < 100, "no frames follow the end");
    }
}

#[test]
fn a_line_on_a_grid_closes_its_circle() {
    let circling = sampled("fg_b", unit_grid([20, 20, 1]), |[x, y, _]| {
        [10.0 - y, x - 10.0, 0.0]
    });
    let fields = magnetic_fields(&dataset_of(circling));
    let start = seed([17.0, 10.0, 123.0], ZERO);
    let half = final_path(Kind::FieldLines, &fields, start, &until(7.0 * PI));
    assert_near(half.position, [3.0, 10.0, 123.0], 1e-4);
}

/// With Ex = t and no B, x = t³/6, whichever files lie between the frames.
#[test]
fn a_particle_follows_a_field_that_changes_from_file_to_file() {
    let series = series_of(&[0.0, 0.7, 1.0, 3.0], |time| {
        let grid = unit_grid([8, 1, 1]);
        let mut step = dataset_of(sampled("fg_b", grid, |_| ZERO));
        step.fields
            .push(sampled("fg_e", grid, |_| [time, 0.0, 0.0]));
        step
    });
    let fields = Fields::of(&series, &FieldOptions::default()).unwrap();
    let options = TraceOptions {
        end: None,
        every: Some(1.5),
        step: Some(1e-3),
        ..until(0.0)
    };
    let paths = history(Kind::Particles, &fields, Seed::default(), &options);
    assert_eq!(
        paths.iter().map(|path| path.at).collect::<Vec<_>>(),
        [0.0, 1.5, 3.0]
    );
    assert_near(paths[2].position, [4.5, 0.0, 0.0], 1e-5);
    assert_fails(
        run(Kind::Particles, &fields, &[Seed::default()], &until(4.0)),
        "outside the series",
    );
}

#[test]
fn a_late_seed_waits_for_its_time() {
    let early = seed(ZERO, [1.0, 0.0, 0.0]);
    let late = Seed {
        time: Some(2.5),
        ..early
    };
    let options = TraceOptions {
        start: Some(0.0),
        every: Some(2.0),
        ..until(4.0)
    };
    let frames = run(
        Kind::Particles,
        &Fields::uniform(ZERO, ZERO),
        &[early, late],
        &options,
    )
    .unwrap();
    let xs: Vec<f64> = frames.concat().iter().map(|path| path.position.x).collect();
    assert_eq!(xs, [0.0, 0.0, 2.0, 0.0, 4.0, 1.5]);
}

#[test]
fn each_end_has_its_reason_and_its_place() {
    let grid = unit_grid([10, 3, 1]);
    let b_at = |[x, y, _]: Point| [if x > 8.0 && y < 1.0 { f64::NAN } else { 0.0 }, 0.0, 0.0];
    let mut dataset = dataset_of(sampled("fg_b", grid, b_at));
    let mut types = [1i32; 30];
    types[..3].fill(0);
    let types = Field::from_array("fg_boundarytype", Array::of(&types, &grid.shape).unwrap());
    dataset
        .fields
        .push(types.on_grid(grid, Staggering::Cell).unwrap());
    let fields = magnetic_fields(&dataset);

    let check = |velocity: Point, end: End, place: Point| {
        let path = final_path(
            Kind::Particles,
            &fields,
            seed([5.0, 0.5, 0.0], velocity),
            &until(50.0),
        );
        assert_eq!(path.end, Some(end));
        assert_near(path.position, place, 0.02);
    };
    check([0.0, 1.0, 0.0], End::LeftBox, [5.0, 3.0, 0.0]);
    check([-1.0, 0.0, 0.0], End::InnerBoundary, [1.0, 0.5, 0.0]);
    check([1.0, 0.0, 0.0], End::NoField, [7.5, 0.5, 0.0]);
    check([0.0, 0.0, 1.0], End::Finished, [5.0, 0.5, 50.0]);
}

#[test]
fn the_step_limit_holds_across_turns() {
    let fields = Fields::uniform(ZERO, [0.0, 0.0, 1.0]);
    for step in [None, Some(0.1)] {
        let options = TraceOptions {
            step,
            max_steps: 70_000,
            ..until(1e9)
        };
        let path = final_path(
            Kind::Particles,
            &fields,
            seed(ZERO, [1.0, 0.0, 0.0]),
            &options,
        );
        assert_eq!(path.end, Some(End::StepLimit));
        assert_eq!(path.steps, 70_000);
    }
}

#[test]
fn a_path_is_the_same_alone_and_among_others_on_threads() {
    let fields = Fields::dipole(ZERO, ZERO);
    let shell = Shell {
        l: 5.0,
        energy: 100.0,
        pitch: 45.0,
        count: 35,
        seed: 1,
    };
    let seeds = shell.seeds(PROTON_MASS).unwrap();
    for step in [None, Some(0.01)] {
        let options = TraceOptions {
            end: Some(1.0),
            step,
            ..TraceOptions::default()
        };
        let frames = parallel::with_threads(NonZero::new(3), || {
            run(Kind::Particles, &fields, &seeds, &options)
        });
        for (&seed, among_others) in seeds.iter().zip(frames.unwrap().pop().unwrap()) {
            assert_eq!(
                final_path(Kind::Particles, &fields, seed, &options).row(),
                among_others.row()
            );
        }
    }
}

struct Unreadable;

impl Source for Unreadable {
    fn read(&self, _: &Region, _: &mut ViewMut) -> Result<()> {
        bail!(Io, "the disk failed")
    }
}

#[test]
fn a_field_that_cannot_be_read_is_an_error_and_not_the_end_of_a_path() {
    let b = Field::new("fg_b", DataType::F32, &[2, 2, 2, 3], Unreadable);
    let fields = magnetic_fields(&dataset_of(
        b.on_grid(unit_grid([2; 3]), Staggering::Cell).unwrap(),
    ));
    assert_fails(
        run(Kind::Particles, &fields, &[Seed::default()], &until(1.0)),
        "test: the disk failed",
    );
}

#[test]
fn wrong_seeds_and_options_are_refused() {
    let fields = Fields::uniform(ZERO, ZERO);
    let options = TraceOptions {
        start: Some(0.0),
        ..until(1.0)
    };
    let with_second = |seed| {
        run(
            Kind::GuidingCentres,
            &fields,
            &[Seed::default(), seed],
            &options,
        )
    };
    assert_fails(
        with_second(seed([f64::NAN; 3], ZERO)),
        "seed 2 is not finite",
    );
    assert_fails(
        with_second(seed(ZERO, [2e8, 0.0, 0.0])),
        "seed 2 is too fast",
    );
    assert_fails(
        with_second(seed([1.0; 3], ZERO)),
        "seed 2 is not in the plane z = 0",
    );
    assert_fails(
        with_second(Seed {
            time: Some(2.0),
            ..Seed::default()
        }),
        "outside 0 to 1",
    );

    let with_options = |options| run(Kind::Particles, &fields, &[Seed::default()], &options);
    assert_fails(
        with_options(TraceOptions {
            charge: 0.0,
            ..until(1.0)
        }),
        "size of the charge",
    );
    assert_fails(
        with_options(TraceOptions {
            backward: true,
            ..until(1.0)
        }),
        "to go backward",
    );
    assert_fails(
        run(Kind::Particles, &fields, &[], &options),
        "there are no seeds",
    );
}
