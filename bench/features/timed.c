/* Times one task through the C interface. programs.py describes its arguments. */

#include <fieldpack.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WRITER_STEPS = 3, COMPONENTS = 3 };

static void check(fp_status status) {
    if (status != FP_OK) {
        fprintf(stderr, "%s\n", fp_last_error());
        exit(1);
    }
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static size_t length(const fp_array *array) {
    size_t count = 1;
    for (size_t axis = 0; axis < array->rank; axis++) count *= array->shape[axis];
    return count;
}

static void *load(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    fseek(file, 0, SEEK_END);
    *size = ftell(file);
    rewind(file);
    void *bytes = malloc(*size);
    if (fread(bytes, 1, *size, file) != *size) exit(1);
    fclose(file);
    return bytes;
}

static double read_boxes(const fp_field *field) {
    size_t size;
    size_t *numbers = load("boxes.raw", &size);
    size_t count = numbers[0];
    fp_array box = {FP_FLOAT32, FP_ORDER_C, numbers[1], {0}};
    memcpy(box.shape, numbers + 2, box.rank * sizeof(size_t));
    const size_t *starts = numbers + 2 + box.rank;

    float *values = malloc(count * length(&box) * sizeof(float));
    if (count == 1) {
        check(fp_field_read(field, starts, &box, values));
    } else {
        check(fp_field_read_many(field, starts, count, &box, values));
    }
    double last = values[count * length(&box) - 1];
    free(values);
    free(numbers);
    return last;
}

static double probe(const fp_field *field) {
    size_t size;
    double *points = load("points.raw", &size);
    size_t count = size / (3 * sizeof(double));
    double *values = malloc(count * COMPONENTS * sizeof(double));
    check(fp_field_at(field, points, count, FP_LINEAR, values, count * COMPONENTS));
    double last = values[count * COMPONENTS - 1];
    free(values);
    free(points);
    return last;
}

static double round_trip(const fp_array *array, const float *values, double tolerance) {
    size_t size;
    check(fp_zfp_max_size(array, FP_ZFP_ACCURACY, tolerance, &size));
    void *stream = malloc(size);
    float *decoded = malloc(length(array) * sizeof(float));
    check(fp_zfp_compress(array, values, FP_ZFP_ACCURACY, tolerance, 1, stream, &size));
    check(fp_zfp_decompress(stream, size, 1, array, decoded));
    double last = decoded[length(array) - 1];
    free(decoded);
    free(stream);
    return last;
}

static void write_steps(const fp_array *array, const float *values, const char *store,
                        const char *option) {
    const char *options[] = {option, NULL};
    const size_t start[FP_MAX_RANK] = {0};
    fp_definition *definition;
    fp_writer *writer;
    check(fp_definition_new(&definition));
    check(fp_define(definition, "u", array, NULL, 0));
    check(fp_writer_create(store, definition, options, &writer));
    for (size_t step = 0; step < WRITER_STEPS; step++) {
        check(fp_writer_put(writer, step, "u", start, array, values, NULL, NULL));
        check(fp_writer_finish_step(writer, step, step));
    }
    check(fp_writer_close(writer));
    fp_definition_close(definition);
}

/* A task that begins by opening its input. */
static double on_input(const char *task, char **arguments) {
    double last = 0;
    fp_dataset *input;
    check(fp_open(arguments[0], &input));
    if (!strcmp(task, "open")) {
        last = fp_variable_count(input);
    } else if (!strcmp(task, "pack")) {
        check(fp_pack_with(input, arguments[1], (const char *[]){arguments[2], NULL}));
    } else if (!strcmp(task, "unpack")) {
        check(fp_unpack(input, arguments[1], (const char *[]){arguments[2], NULL}));
    } else if (!strcmp(task, "verify")) {
        check(fp_verify(arguments[1], input));
    } else {
        fp_field *field;
        check(fp_field_open(input, arguments[1], &field));
        last = strcmp(task, "read") ? probe(field) : read_boxes(field);
        fp_field_close(field);
    }
    fp_close(input);
    return last;
}

static float *read_whole(const char *path, const char *name, fp_array *array) {
    fp_dataset *input;
    fp_field *field;
    check(fp_open(path, &input));
    check(fp_field_open(input, name, &field));
    check(fp_field_array(field, array));
    float *values = malloc(length(array) * sizeof(float));
    check(fp_field_read(field, NULL, array, values));
    fp_field_close(field);
    fp_close(input);
    return values;
}

int main(int count, char **words) {
    if (count < 4) return 2;
    int rounds = atoi(words[1]);
    const char *task = words[2];
    char **arguments = words + 3;

    fp_array array;
    float *values = NULL;
    if (!strcmp(task, "zfp") || !strcmp(task, "write")) {
        values = read_whole(arguments[0], arguments[1], &array);
    }

    double best = INFINITY;
    double last = 0;
    for (int round = 0; round < rounds; round++) {
        if (system("rm -rf out/*")) return 1;
        double start = now();
        if (!strcmp(task, "zfp")) {
            last = round_trip(&array, values, atof(arguments[2]));
        } else if (!strcmp(task, "write")) {
            write_steps(&array, values, arguments[2], arguments[3]);
        } else {
            last = on_input(task, arguments);
        }
        double seconds = now() - start;
        if (seconds < best) best = seconds;
    }
    printf("%.9g %.17g\n", best, last);
    return 0;
}
