//! The decorrelating transform: a lifting step on four values, along each axis in turn.
//!
//! Vector `x + 4y + 16z + 64w` holds that value of every block, so lifting needs no shuffles.

use crate::simd::{Simd, Vector};

/// `fwd_lift`, or for reversible mode the differences of orders 0 to 3.
#[inline(always)]
fn fwd_lift<V: Vector, const REVERSIBLE: bool>([mut x, mut y, mut z, mut w]: [V; 4]) -> [V; 4] {
    if REVERSIBLE {
        (y, z, w) = (y - x, z - y, w - z);
        (z, w) = (z - y, w - z);
        return [x, y, z, w - z];
    }
    x = (x + w).halve();
    w = w - x;
    z = (z + y).halve();
    y = y - z;
    x = (x + z).halve();
    z = z - x;
    w = (w + y).halve();
    y = y - w;
    w = w + y.halve();
    [x, y - w.halve(), z, w]
}

#[inline(always)]
fn inv_lift<V: Vector, const REVERSIBLE: bool>([mut x, mut y, mut z, mut w]: [V; 4]) -> [V; 4] {
    if REVERSIBLE {
        w = w + z;
        z = z + y;
        w = w + z;
        y = y + x;
        z = z + y;
        return [x, y, z, w + z];
    }
    y = y + w.halve();
    w = w - y.halve();
    (y, w) = (y + w, w - y);
    (z, x) = (z + x, x - z);
    [x - w, y + z, z - y, w + x]
}

/// Transforms the values, each passed through `prepare` first.
#[inline(always)]
pub(super) fn forward<S: Simd, V: Vector, const REVERSIBLE: bool>(
    values: &mut [V],
    prepare: impl Fn(V) -> V + Copy,
) {
    let rows = values.as_chunks_mut::<4>().0;
    S::vectorize(
        #[inline(always)]
        move || {
            if let [row] = rows {
                *row = fwd_lift::<V, REVERSIBLE>(each(*row, prepare));
            }
            // A slab of 16 vectors stays in registers for both x and y.
            for slab in rows.as_chunks_mut::<4>().0 {
                let mut lifted = *slab;
                for y in 0..4 {
                    lifted[y] = fwd_lift::<V, REVERSIBLE>(each(slab[y], prepare));
                }
                for x in 0..4 {
                    let column = [lifted[0][x], lifted[1][x], lifted[2][x], lifted[3][x]];
                    [slab[0][x], slab[1][x], slab[2][x], slab[3][x]] =
                        fwd_lift::<V, REVERSIBLE>(column);
                }
            }
        },
    );
    if values.len() > 16 {
        lift_outer_axis::<S, V, REVERSIBLE, true, 16>(values);
    }
    if values.len() > 64 {
        lift_outer_axis::<S, V, REVERSIBLE, true, 64>(values);
    }
}

/// Transforms the coefficients back, passes each value through `finish`, and leaves a tile.
#[inline(always)]
pub(super) fn inverse<S: Simd, V: Vector, const REVERSIBLE: bool>(
    values: &mut [V],
    finish: impl Fn(V) -> V + Copy,
) {
    if values.len() > 64 {
        lift_outer_axis::<S, V, REVERSIBLE, false, 64>(values);
    }
    if values.len() > 16 {
        lift_outer_axis::<S, V, REVERSIBLE, false, 16>(values);
    }
    let rows = values.as_chunks_mut::<4>().0;
    S::vectorize(
        #[inline(always)]
        move || {
            if let [row] = rows {
                *row = V::collect(each(inv_lift::<V, REVERSIBLE>(*row), finish));
            }
            for slab in rows.as_chunks_mut::<4>().0 {
                let mut lifted = *slab;
                for x in 0..4 {
                    lifted[x] =
                        inv_lift::<V, REVERSIBLE>([slab[0][x], slab[1][x], slab[2][x], slab[3][x]]);
                }
                for y in 0..4 {
                    let row = [lifted[0][y], lifted[1][y], lifted[2][y], lifted[3][y]];
                    slab[y] = V::collect(each(inv_lift::<V, REVERSIBLE>(row), finish));
                }
            }
        },
    );
}

/// Lifts along z or w, where the four values are `STRIDE` apart.
#[inline(always)]
fn lift_outer_axis<
    S: Simd,
    V: Vector,
    const REVERSIBLE: bool,
    const FORWARD: bool,
    const STRIDE: usize,
>(
    values: &mut [V],
) {
    let layers = values.as_chunks_mut::<STRIDE>().0;
    S::vectorize(
        #[inline(always)]
        move || {
            for [a, b, c, d] in layers.as_chunks_mut::<4>().0 {
                for i in 0..STRIDE {
                    let line = [a[i], b[i], c[i], d[i]];
                    [a[i], b[i], c[i], d[i]] = if FORWARD {
                        fwd_lift::<V, REVERSIBLE>(line)
                    } else {
                        inv_lift::<V, REVERSIBLE>(line)
                    };
                }
            }
        },
    );
}

#[inline(always)]
fn each<V: Vector>([x, y, z, w]: [V; 4], f: impl Fn(V) -> V) -> [V; 4] {
    [f(x), f(y), f(z), f(w)]
}
