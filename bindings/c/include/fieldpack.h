/* fieldpack's C interface. `make header` generates this file from bindings/c/src.
 *
 * A function that can fail returns FP_OK or another status, and fp_last_error() has the message.
 * Buffers are the caller's. Pointers must be valid for what a function says it reads or writes;
 * a null one is an error unless it is said to be allowed. Handles may be shared among threads,
 * outlive what they were made from, and are each closed once. */

#ifndef FIELDPACK_H
#define FIELDPACK_H

#include <stddef.h>
#include <stdint.h>
#include "fieldpack_formats.h"

// The most dimensions of an array.
#define FP_MAX_RANK 32

// An open file, store or series.
typedef struct fp_dataset fp_dataset;

// The variables and attributes that a writer is to have. Only one thread may use it at a time.
typedef struct fp_definition fp_definition;

// An array that is read only when asked. VLSV data is indexed [x][y][z], and then by component.
typedef struct fp_field fp_field;

// A CUDA texture object, and the array behind it.
typedef struct fp_texture fp_texture;

// The phase-space density in one cell.
typedef struct fp_vdf fp_vdf;

// One process's handle on a store that many write, step by step.
typedef struct fp_writer fp_writer;

// `FP_OK`, or why a call failed.
typedef int32_t fp_status;

// The type of an array's elements.
typedef int32_t fp_type;

// The order of an array's axes in memory.
typedef int32_t fp_order;

// An array's type and shape.
typedef struct fp_array {
  // The type of its elements.
  fp_type type;
  // The order of its axes in memory.
  fp_order order;
  // The number of its axes.
  size_t rank;
  // The length of each.
  size_t shape[FP_MAX_RANK];
} fp_array;

// How much of each block ZFP keeps.
typedef int32_t fp_zfp_mode;

// A box cut into equal cells.
typedef struct fp_grid {
  // The cells along x, y and z.
  size_t shape[3];
  // xmin, ymin, zmin, xmax, ymax, zmax.
  double extent[6];
} fp_grid;

// How values between samples are found.
typedef int32_t fp_method;

// The integrals of a distribution, in SI units.
typedef struct fp_moments {
  // The number density.
  double density;
  // The bulk velocity.
  double velocity[3];
  // The pressure tensor, or NaN if the file does not give the particles' mass.
  double pressure[3][3];
} fp_moments;

// What became of the files of a tree.
typedef struct fp_packed_tree {
  // How many have a new store.
  size_t packed;
  // How many had a store that was up to date.
  size_t done;
  // How many are not to be packed, such as those in other formats.
  size_t passed_over;
  // How many failed.
  size_t failed;
  // A line for each file and each warning. It is valid until the thread's next `fp_pack_each`.
  const char *report;
} fp_packed_tree;

// The errors of a variable's ordinary values. A gradient is a difference between neighbours.
typedef struct fp_error_stats {
  // The largest error.
  double max_error;
  // The root of the mean square error.
  double rms_error;
  // The mean error.
  double bias;
  // The RMS error of the gradient over the RMS gradient.
  double gradient_rms;
  // The median of the gradient's error over the gradient at the same place. It is at most 1.
  double gradient_median;
  // The 90th percentile of the same.
  double gradient_p90;
} fp_error_stats;

// What to make of a field. All zeros give floats that are filtered and clamped.
typedef struct fp_texture_options {
  // An `fp_view_format`, which is also a `cudaResourceViewFormat`.
  int32_t format;
  // Not 0 to store the logarithm.
  int32_t log;
  // Not 0 for a mip chain.
  int32_t mipmaps;
  // Not 0 to make the last axis count layers.
  int32_t layered;
  // Not 0 to fetch the nearest texel.
  int32_t nearest;
  // 0 to clamp, 1 to wrap, 2 to mirror, or 3 for a border. All but 0, like mipmaps, make the
  // coordinates run from 0 to 1.
  int32_t address;
} fp_texture_options;

// What a kernel needs to know. A fetch stands for `fetched * scale + offset`, or ten to that
// power.
typedef struct fp_texture_info {
  // The `cudaTextureObject_t`.
  uint64_t handle;
  // The texels along x, y and z.
  size_t extent[3];
  // For each component.
  double scale[4];
  // For each component.
  double offset[4];
  // As measured, in the field's units.
  double max_error;
  // As measured, in dB.
  double psnr;
  // The values that were NaN, infinite or fill markers.
  uint64_t missing;
} fp_texture_info;

// Success.
#define FP_OK 0

// The call is wrong: a null pointer, a buffer that is too small, or a bad option.
#define FP_USAGE 1

// A file or store does not exist.
#define FP_NOT_FOUND 2

// The output exists, and may not be replaced.
#define FP_EXISTS 3

// The system refused to read or write.
#define FP_IO 4

// The input is damaged, unfinished or inconsistent.
#define FP_DAMAGED 5

// The input has a feature or a size that fieldpack does not handle.
#define FP_UNSUPPORTED 6

// There is no such variable, parameter, population or cell.
#define FP_UNKNOWN_NAME 7

// An index or a point is outside the data.
#define FP_OUT_OF_RANGE 8

// The result does not fit in memory.
#define FP_OUT_OF_MEMORY 9

// A fault in fieldpack itself.
#define FP_INTERNAL 10

// There is no GPU, or it has failed.
#define FP_DEVICE 11

// Lossless to the bit. The amount is ignored.
#define FP_ZFP_REVERSIBLE 0

// The amount is an absolute tolerance, which ZFP does not check.
#define FP_ZFP_ACCURACY 1

// The amount is bits a value.
#define FP_ZFP_RATE 2

// The amount is bit planes a block.
#define FP_ZFP_PRECISION 3

// One byte, 0 or 1.
#define FP_BOOL 0

// `int8_t`.
#define FP_INT8 1

// `int16_t`.
#define FP_INT16 2

// `int32_t`.
#define FP_INT32 3

// `int64_t`.
#define FP_INT64 4

// `uint8_t`.
#define FP_UINT8 5

// `uint16_t`.
#define FP_UINT16 6

// `uint32_t`.
#define FP_UINT32 7

// `uint64_t`.
#define FP_UINT64 8

// IEEE binary16.
#define FP_FLOAT16 9

// `float`.
#define FP_FLOAT32 10

// `double`.
#define FP_FLOAT64 11

// `float _Complex`.
#define FP_COMPLEX64 12

// `double _Complex`.
#define FP_COMPLEX128 13

// The last axis is the fastest.
#define FP_ORDER_C 0

// The first axis is the fastest.
#define FP_ORDER_F 1

// At a point, the value of the cell that holds it. On a grid, the mean weighted by overlap.
#define FP_CELLWISE 0

// Trilinear.
#define FP_LINEAR 1

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The message of this thread's latest failure. It is valid until the thread's next one.
const char *fp_last_error(void);

// The most bytes that the stream of an array of 1 to 4 dimensions can take.
fp_status fp_zfp_max_size(const struct fp_array *array,
                          fp_zfp_mode mode,
                          double amount,
                          size_t *size);

// Compresses an array, with ZFP's x along the axis that is fastest in memory. `size` holds the
// room in `output`, and gets the size of the stream. 0 threads means the cores allowed.
fp_status fp_zfp_compress(const struct fp_array *array,
                          const void *values,
                          fp_zfp_mode mode,
                          double amount,
                          size_t threads,
                          void *output,
                          size_t *size);

// The type and shape that a stream holds, in C order.
fp_status fp_zfp_array(const void *input, size_t size, struct fp_array *array);

// Decompresses a stream into an array of its type and shape.
fp_status fp_zfp_decompress(const void *input,
                            size_t size,
                            size_t threads,
                            const struct fp_array *array,
                            void *values);

// Opens a file, a store or its URL, or a folder of VLSV files as a series.
fp_status fp_open(const char *path, struct fp_dataset **dataset);

// Opens `count` inputs as one series, ordered by time.
fp_status fp_open_series(const char *const *paths, size_t count, struct fp_dataset **dataset);

// Opens one input, or several as a series, with the command's options for inputs.
//
// Here and below, `options` is null, or a list of strings that ends with a null. Each is the name
// of one of the command's options, and "=" and its value unless it is a flag, as in
// `{"input-dtype=float32", "input-shape=64,64", NULL}`.
fp_status fp_open_with(const char *const *paths,
                       size_t count,
                       const char *const *options,
                       struct fp_dataset **dataset);

// Closes a dataset. Null is allowed.
void fp_close(struct fp_dataset *dataset);

// The number of steps: 1 unless it is a series, and 0 for null.
size_t fp_step_count(const struct fp_dataset *dataset);

// One step of a series, as a dataset without a time axis.
fp_status fp_step(const struct fp_dataset *dataset, size_t index, struct fp_dataset **step);

// The number of stored variables, and 0 for null.
size_t fp_variable_count(const struct fp_dataset *dataset);

// The name of a variable. As with all text and lists, `size` gets what is needed, here with the
// final zero, and either it or the buffer may be null.
fp_status fp_variable_name(const struct fp_dataset *dataset,
                           size_t index,
                           char *name,
                           size_t capacity,
                           size_t *size);

// A parameter or attribute that is a number, such as "time".
fp_status fp_parameter(const struct fp_dataset *dataset, const char *name, double *value);

// An attribute as text, such as "`config_file`". One that is not text is given as JSON.
fp_status fp_attribute(const struct fp_dataset *dataset,
                       const char *name,
                       char *value,
                       size_t capacity,
                       size_t *size);

// All that `fieldpack info --json` prints.
fp_status fp_describe(const struct fp_dataset *dataset, char *json, size_t capacity, size_t *size);

// The grid of "fsgrid", or of level 0 of "`SpatialGrid`".
fp_status fp_mesh_grid(const struct fp_dataset *dataset, const char *mesh, struct fp_grid *grid);

// The IDs of the refined mesh's cells, ascending.
fp_status fp_cell_ids(const struct fp_dataset *dataset,
                      uint64_t *ids,
                      size_t capacity,
                      size_t *count);

// The ID of the cell that holds the three coordinates at `point`.
fp_status fp_cell_at(const struct fp_dataset *dataset, const double *point, uint64_t *id);

// As `fp_field_read`, in the field's own type. Here and below, `values` is device memory, and
// `stream` is a `cudaStream_t` of its primary context, or null. The work follows what is on that
// stream, and is complete on return.
fp_status fp_device_read(const struct fp_field *field,
                         const size_t *start,
                         const struct fp_array *array,
                         void *values,
                         void *stream);

// As `fp_zfp_compress`. `output` is device memory too, in aligned words of 8 bytes. Four
// dimensions are coded by the CPU.
fp_status fp_device_compress(const struct fp_array *array,
                             const void *values,
                             fp_zfp_mode mode,
                             double amount,
                             void *output,
                             size_t *size,
                             void *stream);

// As `fp_zfp_decompress`, from device memory in aligned words of 8 bytes. For integers and in
// the reversible mode, one GPU thread finds all blocks first. Such streams should have at most
// some thousands of blocks.
fp_status fp_device_decompress(const void *input,
                               size_t size,
                               const struct fp_array *array,
                               void *values,
                               void *stream);

// As `fp_pack_array`. Floats that go to ZFP under an absolute bound are checked and encoded on the
// GPU. Other values pass through the host a piece at a time.
fp_status fp_device_pack(const struct fp_array *array,
                         const void *values,
                         const char *store,
                         const char *bound,
                         int32_t overwrite,
                         void *stream);

// As `fp_pack_array_with`, and otherwise as `fp_device_pack`.
fp_status fp_device_pack_with(const struct fp_array *array,
                              const void *values,
                              const char *store,
                              const char *const *options,
                              void *stream);

// The number of populations, and 0 for null.
size_t fp_population_count(const struct fp_dataset *dataset);

// The name of a population.
fp_status fp_population_name(const struct fp_dataset *dataset,
                             size_t index,
                             char *name,
                             size_t capacity,
                             size_t *size);

// A population's velocity cells, and the cells along the edge of a block. Its name, here and
// below, may be null where there is only one.
fp_status fp_velocity_mesh(const struct fp_dataset *dataset,
                           const char *population,
                           struct fp_grid *grid,
                           size_t *block_width);

// The cells that have a distribution, ascending.
fp_status fp_vdf_cells(const struct fp_dataset *dataset,
                       const char *population,
                       uint64_t *ids,
                       size_t capacity,
                       size_t *count);

// The cell with a distribution that is nearest to the three coordinates at `point`.
fp_status fp_vdf_nearest_cell(const struct fp_dataset *dataset,
                              const char *population,
                              const double *point,
                              uint64_t *id);

// Reads the distribution of a cell.
fp_status fp_vdf_open(const struct fp_dataset *dataset,
                      const char *population,
                      uint64_t cell,
                      struct fp_vdf **vdf);

// Closes a distribution. Null is allowed.
void fp_vdf_close(struct fp_vdf *vdf);

// The dense values, indexed [vx][vy][vz]: on `target`, or on their own mesh if that is null.
fp_status fp_vdf_field(const struct fp_vdf *vdf,
                       const struct fp_grid *target,
                       fp_method method,
                       struct fp_field **field);

// The IDs of the stored velocity cells, ascending, and their values.
fp_status fp_vdf_sparse(const struct fp_vdf *vdf,
                        uint64_t *ids,
                        double *values,
                        size_t capacity,
                        size_t *count);

// Its density, velocity and pressure.
fp_status fp_vdf_moments(const struct fp_vdf *vdf, struct fp_moments *moments);

// Makes a store in `out_folder` for each file in `folder` and below it, with any options of
// `fieldpack pack --each`, as in `{"rel-value=1e-3", "zip", NULL}`. It goes on after a bad file,
// and then returns the status of the first. `tree` is filled in even so, unless it is null.
fp_status fp_pack_each(const char *folder,
                       const char *out_folder,
                       const char *const *options,
                       struct fp_packed_tree *tree);

// A variable. A refined one is on its finest permitted grid.
fp_status fp_field_open(const struct fp_dataset *dataset,
                        const char *name,
                        struct fp_field **field);

// Closes a field. Null is allowed.
void fp_field_close(struct fp_field *field);

// Its type and shape, in C order.
fp_status fp_field_array(const struct fp_field *field, struct fp_array *array);

// Its units, or an empty text.
fp_status fp_field_units(const struct fp_field *field, char *units, size_t capacity, size_t *size);

// The grid that its x, y and z refer to.
fp_status fp_field_grid(const struct fp_field *field, struct fp_grid *grid);

// A refined variable on the grid of another level.
fp_status fp_field_at_level(const struct fp_field *field, size_t level, struct fp_field **result);

// The field in its units. A variable with a `scale_factor` or an `add_offset` is otherwise read as
// it is stored. This gives it as doubles, with NaN for its fill values. Others are unchanged.
fp_status fp_field_physical(const struct fp_field *field, struct fp_field **result);

// The field on another grid. Cells outside its own box are NaN.
fp_status fp_field_resample(const struct fp_field *field,
                            const struct fp_grid *target,
                            fp_method method,
                            struct fp_field **result);

// Reads the box that begins at `start`, or at 0 if that is null, and has the shape of `array`.
// The type is the field's own, or any float type.
fp_status fp_field_read(const struct fp_field *field,
                        const size_t *start,
                        const struct fp_array *array,
                        void *values);

// Reads `count` patches into `values`, one after another, each as `patch` describes it. `starts`
// has the first index of each in turn, with a number for each axis. The type is the field's own,
// or any float type. A store fetches each chunk once for them all.
fp_status fp_field_read_many(const struct fp_field *field,
                             const size_t *starts,
                             size_t count,
                             const struct fp_array *patch,
                             void *values);

// The components at each of `count` points of three coordinates, for each step in turn.
fp_status fp_field_at(const struct fp_field *field,
                      const double *points,
                      size_t count,
                      fp_method method,
                      double *values,
                      size_t capacity);

// The components of each of `count` cells of a refined variable, for each step in turn.
fp_status fp_field_cells(const struct fp_field *field,
                         const uint64_t *ids,
                         size_t count,
                         double *values,
                         size_t capacity);

// Stores a dataset as Zarr. `bound` is null or "lossless", "abs:E", "rel-range:E", "rel-value:E",
// "rel-value:E,floor:F", "rate:B" or "precision:P". A store that exists is replaced only if
// `overwrite` is not 0.
fp_status fp_pack(const struct fp_dataset *dataset,
                  const char *store,
                  const char *bound,
                  int32_t overwrite);

// Stores a dataset as Zarr, with any options of `fieldpack pack`, as in
// `{"rel-value=1e-3", "skip=fg_e", "threads=4", "overwrite", NULL}`.
fp_status fp_pack_with(const struct fp_dataset *dataset,
                       const char *store,
                       const char *const *options);

// As `fp_pack`, for one array in memory, which is stored under the name "data".
fp_status fp_pack_array(const struct fp_array *array,
                        const void *values,
                        const char *store,
                        const char *bound,
                        int32_t overwrite);

// As `fp_pack_with`, for one array in memory, which is stored under the name "data".
fp_status fp_pack_array_with(const struct fp_array *array,
                             const void *values,
                             const char *store,
                             const char *const *options);

// Writes a dataset as the kind of file that `output` ends in, with any options of
// `fieldpack unpack`, as in `{"step=42", "overwrite", NULL}`.
fp_status fp_unpack(const struct fp_dataset *dataset,
                    const char *output,
                    const char *const *options);

// Checks every byte of a store. Unless `source` is null, also checks that nothing of that is
// missing, and that every value is within its bound.
fp_status fp_verify(const char *store, const struct fp_dataset *source);

// As `fp_verify`, with options of `fieldpack verify`, as in `{"skip=fg_e", NULL}`.
fp_status fp_verify_with(const char *store,
                         const struct fp_dataset *source,
                         const char *const *options);

// As `fp_verify_with`, and gives the figures of `fieldpack verify --stats`. `variables` are names
// followed by a null, and `stats` has room for as many.
fp_status fp_verify_stats(const char *store,
                          const struct fp_dataset *source,
                          const char *const *options,
                          const char *const *variables,
                          struct fp_error_stats *stats);

// A format's name, channels, element type, block size and array, as JSON.
fp_status fp_view_format_describe(int32_t format, char *json, size_t capacity, size_t *size);

// Makes a texture on the current device, on a `cudaStream_t` or null.
fp_status fp_texture_open(const struct fp_field *field,
                          const struct fp_texture_options *options,
                          void *stream,
                          struct fp_texture **texture);

// Destroys a texture, once the device is idle. Null is allowed.
void fp_texture_close(struct fp_texture *texture);

// Its handle, and what restores its values.
fp_status fp_texture_get(const struct fp_texture *texture, struct fp_texture_info *info);

// All that `fieldpack texture --json` prints. Its "geometry" says which function fetches from it.
fp_status fp_texture_describe(const struct fp_texture *texture,
                              char *json,
                              size_t capacity,
                              size_t *size);

// The same box with `factor` times as many cells along each axis that has more than one.
fp_status fp_grid_zoom(struct fp_grid *grid, double factor);

// Begins a definition that has nothing yet.
fp_status fp_definition_new(struct fp_definition **definition);

// Closes a definition. Null is allowed.
void fp_definition_close(struct fp_definition *definition);

// Adds a variable. `array` has its type and its shape over all processes, without time. `dims` is
// null, or a name for each axis followed by a null.
//
// If `constant` is not 0, it gets no time axis, as suits a coordinate. It must then be put with the
// first step, and is only checked if it is put with a later one.
fp_status fp_define(struct fp_definition *definition,
                    const char *name,
                    const struct fp_array *array,
                    const char *const *dims,
                    int32_t constant);

// Sets an attribute of a variable, of "time", or with a null `variable` of the store.
fp_status fp_define_text(struct fp_definition *definition,
                         const char *variable,
                         const char *name,
                         const char *value);

// As `fp_define_text`, for `count` numbers. One is stored as a number, and any other count as a list.
fp_status fp_define_numbers(struct fp_definition *definition,
                            const char *variable,
                            const char *name,
                            const double *values,
                            size_t count);

// Begins a run that writes `store`. One process calls this, before the others call `fp_writer_open`.
//
// `options` are those of `fieldpack pack`. If the store exists, "append" continues it, and
// "overwrite" replaces it with the first step. What an earlier run left unfinished is dropped.
fp_status fp_writer_create(const char *store,
                           const struct fp_definition *definition,
                           const char *const *options,
                           struct fp_writer **writer);

// Joins the run that another process has created, through the file system that they share.
fp_status fp_writer_open(const char *store, struct fp_writer **writer);

// Gives the number of finished steps, which is also the index of the next, and the time of the last,
// or minus infinity. Either pointer may be null.
fp_status fp_writer_progress(const struct fp_writer *writer,
                             size_t *step_count,
                             double *last_time);

// Puts a block of a variable, in any step that is not finished. `start` is the index in the variable
// of the block's first value.
//
// `values` hold `buffer`, in either order. Along each axis, `ghosts_before` and `ghosts_after` of
// its cells are not part of the block. Either may be null for none. Floats of another type are
// rounded to the variable's.
fp_status fp_writer_put(const struct fp_writer *writer,
                        size_t step,
                        const char *name,
                        const size_t *start,
                        const struct fp_array *buffer,
                        const void *values,
                        const size_t *ghosts_before,
                        const size_t *ghosts_after);

// Adds the next step to the store. One process calls this, once all have put their blocks. `time`
// must be later than that of the last step.
//
// If a block is missing or two overlap, the store stays as it was and the step stays open.
fp_status fp_writer_finish_step(const struct fp_writer *writer, size_t step, double time);

// Closes a writer, even if that fails. Null is allowed. For the process that created it, this ends
// the run, and fails if a step has blocks but was not finished.
fp_status fp_writer_close(struct fp_writer *writer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* FIELDPACK_H */
