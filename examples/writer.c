/* Writes a store as two processes of a solver would, each from a buffer with ghost cells.
 *
 *   cc writer.c $(pkg-config --cflags --libs fieldpack) -o writer && ./writer out.zarr
 *
 * Here one process has both handles. heat.f90 does the same under MPI. */

#include <fieldpack.h>
#include <stdio.h>
#include <stdlib.h>

enum { RANKS = 2, ROWS = 150, COLUMNS = 200, GHOSTS = 2, STEPS = 3 };

static void check(fp_status status) {
  if (status != FP_OK) {
    fprintf(stderr, "%s\n", fp_last_error());
    exit(1);
  }
}

static fp_writer *create(const char *store) {
  const fp_array whole = {FP_FLOAT32, FP_ORDER_C, 2, {RANKS * ROWS, COLUMNS}};
  const char *dims[] = {"y", "x", NULL};
  const double valid_range[] = {0, 1e4};
  fp_definition *definition;
  check(fp_definition_new(&definition));
  check(fp_define(definition, "depth", &whole, dims, 0));
  check(fp_define_text(definition, "depth", "units", "m"));
  check(fp_define_numbers(definition, "depth", "valid_range", valid_range, 2));
  check(fp_define_text(definition, "time", "units", "hours since 2020-01-01"));
  check(fp_define_text(definition, NULL, "title", "A rising tide"));

  const char *options[] = {"abs=0.01", "overwrite", NULL};
  fp_writer *writer;
  check(fp_writer_create(store, definition, options, &writer));
  fp_definition_close(definition);
  return writer;
}

static void put(const fp_writer *writer, size_t rank, size_t step) {
  static double depth[GHOSTS + ROWS + GHOSTS][COLUMNS];
  const size_t start[] = {rank * ROWS, 0};
  for (size_t row = 0; row < ROWS; row++) {
    for (size_t column = 0; column < COLUMNS; column++) {
      depth[GHOSTS + row][column] = (double)(start[0] + row + step) + 0.001 * (double)column;
    }
  }
  const fp_array buffer = {FP_FLOAT64, FP_ORDER_C, 2, {GHOSTS + ROWS + GHOSTS, COLUMNS}};
  const size_t ghosts[] = {GHOSTS, 0};
  check(fp_writer_put(writer, step, "depth", start, &buffer, depth, ghosts, ghosts));
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  fp_writer *writers[RANKS];
  writers[0] = create(argv[1]);
  check(fp_writer_open(argv[1], &writers[1]));

  for (size_t step = 0; step < STEPS; step++) {
    for (size_t rank = 0; rank < RANKS; rank++) put(writers[rank], rank, step);
    check(fp_writer_finish_step(writers[0], step, 6.0 * (double)step));
  }

  size_t step_count;
  double last_time;
  check(fp_writer_progress(writers[1], &step_count, &last_time));
  printf("%zu steps, up to hour %g\n", step_count, last_time);
  check(fp_writer_close(writers[1]));
  check(fp_writer_close(writers[0]));
  return 0;
}
