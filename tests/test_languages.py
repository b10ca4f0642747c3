"""What C, Fortran and Java must not lose on the way: warnings, scales, and the order of points."""

import subprocess
from pathlib import Path

import fieldpack as fp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import EXAMPLE, compiled, netcdf

pytestmark = pytest.mark.xdist_group("install")

# Each packs with a bound that erases B, prints a scaled variable, and then B at two points.
PROGRAMS = {
    "main.c": r"""
#include <fieldpack.h>
#include <stdio.h>
int main(void) {
  fp_dataset *file, *scaled;
  fp_field *stored, *physical, *b;
  double values[2], vectors[6], points[] = {1e8, 0, 0, -9e7, 0, 3e7};
  fp_array array = {FP_FLOAT64, FP_ORDER_C, 1, {2}};
  if (fp_open("bulk.vlsv", &file) || fp_open("scaled.nc", &scaled)
      || fp_pack_with(file, "out.zarr", (const char *[]){"bound=fg_b=abs:1", NULL})
      || fp_field_open(scaled, "t", &stored) || fp_field_physical(stored, &physical)
      || fp_field_read(physical, NULL, &array, values) || fp_field_open(file, "fg_b", &b)
      || fp_field_at(b, points, 2, FP_LINEAR, vectors, 6)) return 1;
  printf("%g %g", values[0], values[1]);
  for (int index = 0; index < 6; index++) printf(" %.17g", vectors[index]);
}
""",
    "main.f90": """
program main
   use fieldpack
   type(fp_dataset) :: file, scaled
   type(fp_field) :: t, b
   real(8), allocatable :: values(:)
   real(8) :: vectors(3, 2)
   call file%open('bulk.vlsv')
   call file%pack('out.zarr', options=['bound=fg_b=abs:1'])
   call scaled%open('scaled.nc')
   call scaled%field('t', t)
   call t%physical()
   call t%read(values)
   call file%field('fg_b', b)
   call b%at(reshape([1d8, 0d0, 0d0, -9d7, 0d0, 3d7], [3, 2]), vectors, fp_linear)
   print *, values, vectors
end program
""",
    "Main.java": """
import fieldpack.*;
public class Main {
  public static void main(String[] arguments) {
    Dataset file = Dataset.open("bulk.vlsv");
    file.pack("out.zarr", "bound=fg_b=abs:1");
    double[] points = {1e8, 0, 0, -9e7, 0, 3e7};
    for (double value : Dataset.open("scaled.nc").field("t").physical().readDoubles())
      System.out.println(value);
    for (double value : file.field("fg_b").at(points, Field.Method.LINEAR))
      System.out.println(value);
  }
}
""",
}


@pytest.mark.parametrize("source", PROGRAMS)
def test_warnings_scales_and_points(source, request):
    Path("bulk.vlsv").symlink_to(EXAMPLE)
    attrs = {"scale_factor": 0.01, "add_offset": 300.0, "_FillValue": np.int16(-1)}
    netcdf("scaled.nc", t=("x", np.int16([100, -1]), attrs))
    Path(source).write_text(PROGRAMS[source])
    done = subprocess.run(compiled(source, request), capture_output=True, text=True, check=True)

    assert "fieldpack: warning: fg_b: " in done.stderr
    vectors = fp.open(EXAMPLE)["fg_b"].at([[1e8, 0, 0], [-9e7, 0, 3e7]], "linear")
    assert_allclose(np.array(done.stdout.split(), float), [301, np.nan, *vectors.ravel()])
