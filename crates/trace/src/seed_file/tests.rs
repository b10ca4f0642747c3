//! The ways in which programs save the same seed, and the files that must be refused.

use super::*;
use crate::testing::assert_fails;

const SEED: Seed = Seed {
    time: Some(9.0),
    position: [1.5, -2.0, 3e6],
    velocity: [4.0, 5.0, 6.0],
};

fn particles(text: &str) -> Result<Vec<Seed>> {
    parse(text.as_bytes(), Kind::Particles)
}

#[test]
fn a_huge_file_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_BYTES + 1).unwrap();
    assert_fails(read_track(file.path()), "above the limit of 1 GiB");
}

#[test]
fn every_variant_gives_the_same_seed() {
    let variants = [
        "9,1.5,-2,3e6,4,5,6",
        "  9   1.5 -2 3e6 4 5 6  \n\n",
        "9\t1.5\t-2\t3e6\t4\t5\t6\t\r",
        "9,1.5m,-2 m,3000km,4,5,6",
        "t,x,y,z (km),vx [km/s],vy,vz\n9,1.5,-2,3000,0.004,5,6",
        "# the columns are t x y z[km] vx vy vz\n9 1.5 -2 3000 4 5 6",
        "# t [s] x y z [km] vx (m/s) vy vz\n9 1.5 -2 3000 4 5 6",
        "9 1.5 −2 3.0D+06 4 5 6",
        "9,1.5,-2,3e6,4,5,6,,  # a comment\r\n# 1,1,1,1,1,1,1\r\n",
        "\u{feff}sep=;\nt;x;y;z;vx;vy;vz\n9;1,5;-2;3e6;4;5;6",
        "t,x,y,z,vx,vy,vz\n\"9\",\"1,5\",-2,3e6,4,5,6",
        "V_z [m/s],vy,vx,label,Z (m),y,x,Time\n6,5,4,first,3e6,-2,1.5,9",
        "My seeds\nt,x,y,z,vx,vy,vz\ns,m,m,m,m/s,m/s,m/s\n9,1.5,-2,3e6,4,5,6",
        "t,x,y,z,vx,vy,vz,notes\n9,1.5,-2,3e6,4,5,6,",
        "# x y z vx vy vz t\n1.5 -2 3e6 4 5 6 9",
        "# the columns are t x y z vx vy vz\n9 1.5 -2 3e6 4 5 6",
        ",t,x,y,z,vx,vy,vz\n0,9,1.5,-2,3e6,4,5,6",
        "\"t\" \"x\" \"y\" \"z\" \"vx\" \"vy\" \"vz\"\n\"1\" 9 1.5 -2 3e6 4 5 6",
    ];
    for text in variants {
        assert_eq!(particles(text), Ok(vec![SEED]), "{text:?}");
    }
}

#[test]
fn utf_16_is_known_by_its_byte_order_mark() {
    let text = "\u{feff}9\t1.5\t-2\t3e6\t4\t5\t6\r\n";
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(parse(&bytes, Kind::Particles), Ok(vec![SEED]));
}

#[test]
fn the_time_may_be_left_out_and_for_field_lines_the_velocity() {
    assert_eq!(
        particles("1.5,-2,3e6,4,5,6"),
        Ok(vec![Seed { time: None, ..SEED }])
    );
    let position_only = Seed {
        position: SEED.position,
        ..Seed::default()
    };
    assert_eq!(
        parse(b"1.5,-2,3e6", Kind::FieldLines),
        Ok(vec![position_only])
    );
    assert_fails(
        particles("1.5,-2,3e6"),
        "line 1: a particle needs vx, vy and vz",
    );
}

#[test]
fn one_sure_decimal_comma_settles_the_others() {
    assert_fails(
        particles("1;1;1;1;1;1\n1,500;2;3;4;5;6"),
        "line 2: in \"1,500\" the comma may be",
    );
    for sure in ["0,500", "1,50", "1234,500"] {
        let seeds = particles(&format!("1,500;2;3;4;5;{sure}")).unwrap();
        assert_eq!(seeds[0].position[0], 1.5);
    }
}

#[test]
fn what_is_doubtful_is_refused_with_its_line() {
    let refusals = [
        ("# nothing\n", "it has no rows"),
        ("1,2,3,4,5", "line 1: it has 5 columns, and not"),
        (
            "1,2,3,4,5,6\r\n\r\n1,2,3",
            "line 3: it has 3 columns, unlike",
        ),
        ("1,2,3,4,5,6\n1,2,nan,4,5,6", "line 2: its z is \"nan\""),
        (
            "1,2,3,4,5,6\n#DIV/0!,2,3,4,5,6",
            "line 2: its x is \"#DIV/0!\"",
        ),
        ("1,2,3,4,5,6\n####,2,3,4,5,6", "line 2: its x is \"####\""),
        (
            "0,1,1,1,1,1,1\n1,1,1,1,1,1,1",
            "may be the time or the row's number",
        ),
        (
            "x [AU],y,z\n1,2,3",
            "line 1: \"x [AU]\" must be in m, km or RE",
        ),
        ("x [0],y,z\n1,2,3", "must be in m"),
        ("x [km],y,z,vx,vy,vz\n1km,2,3,4,5,6", "its x is \"1km\""),
        ("1,500km;2;3;4;5;6", "the comma may be"),
        ("x,y,z,X\n1,2,3,4", "line 1: two columns are called x"),
        (
            "x,y,z,vx,vy,vz\nkm,km,km\n1,2,3,4,5,6",
            "line 2: it has no numbers",
        ),
        (
            "x,y,z,vx,vy,vz\n7,1,2,3,4,5,6",
            "it names 6 columns, but the rows have 7",
        ),
        (
            "# we list z y x and then vx vy vz\n1 2 3 4 5 6",
            "it names 10 columns",
        ),
    ];
    for (text, cause) in refusals {
        assert_fails(particles(text), cause);
    }
}

#[test]
fn random_text_gives_finite_seeds_or_an_error() {
    let pieces = [
        "x,y,z", "1,2,3", "1", "e999", "vx", ",", ";", " ", "\n", "\n", "#", "\"", "−", "(",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..1000 {
        let text: String = (0..rng.usize(..8))
            .map(|_| rng.choice(pieces).unwrap())
            .collect();
        if let Ok(seeds) = parse(text.as_bytes(), Kind::FieldLines) {
            assert!(
                seeds
                    .iter()
                    .flat_map(|seed| seed.position)
                    .all(f64::is_finite),
                "{text:?}"
            );
            accepted += 1;
        }
    }
    assert!(accepted > 10);
}
