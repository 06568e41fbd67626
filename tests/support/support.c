#include "tests/support/support.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_TESTS = 256 };

sl_pool *pool;
sl_backend *backend;
sl_type precision;

static struct CMUnitTest tests[MOST_TESTS];
static size_t test_count;
static sl_error error;
static sl_pool test_pool;
static uint32_t draws;

static int set_up(void **state) {
    const char *device = getenv("SIGHTLINE_TEST_DEVICE");
    error = (sl_error){0};
    test_pool = (sl_pool){.error = &error};
    pool = &test_pool;
    draws = 0;
    precision = SL_F32;
    if (sl_device_open(pool, device ? device : "cpu", 0, &backend) != SL_OK)
        print_error("%s\n", error.message);
    return error.status;
}

static int tear_down(void **state) {
    sl_pool_release(pool);
    return 0;
}

void add_test(const char *name, CMUnitTestFunction test) {
    if (test_count == MOST_TESTS)
        abort();
    tests[test_count++] = (struct CMUnitTest){name, test, set_up, tear_down};
}

/* An argument such as "norm*" picks tests by name, and a second one leaves some out. Those named
 * slow_* run only when picked. */
int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    if (argc != 2)
        cmocka_set_skip_filter(argc > 2 ? argv[2] : "slow_*");
    return _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL) != 0;
}

bool on_gpu(void) {
    return strcmp(backend->device, "cpu") != 0;
}

void expect_no_error(void) {
    if (error.status != SL_OK)
        fail_msg("%s", error.message);
}

static void *present(void *memory) {
    expect_no_error();
    return memory;
}

void *zeroed(size_t count, size_t size) {
    return present(sl_alloc(pool, count, size));
}

void *to_device(const void *host, size_t count, size_t size) {
    return present(sl_to_device(pool, backend, host, count, size));
}

void *to_host(const void *device, size_t count, size_t size) {
    return present(sl_to_host(pool, backend, device, count, size));
}

double normal(void) {
    float z[4];
    sl_random_normal4(z, (sl_noise){.seed = 2024}, draws++);
    return z[0];
}

int below(int bound) {
    return (int)(sl_random_uniform((sl_noise){.seed = 2024}, draws++) * (double)bound);
}

array array_of(const float *host, size_t count) {
    return (array){memcpy(NEW(float, count), host, sizeof(float) * count),
                   to_device(host, count, sizeof(float)), count};
}

array random_array(size_t count, double mean, double deviation) {
    float *values = NEW(float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(mean + deviation * normal());
    return (array){values, to_device(values, count, sizeof(float)), count};
}

typedef union {
    float value;
    uint32_t bits;
} float_bits;

array random_tensor(size_t count, double mean, double deviation) {
    array x = random_array(count, mean, deviation);
    if (precision == SL_F32)
        return x;
    uint16_t *halves = NEW(uint16_t, count);
    for (size_t i = 0; i < count; i++) {
        halves[i] = (float_bits){x.host[i]}.bits >> 16;
        x.host[i] = (float_bits){.bits = (uint32_t)halves[i] << 16}.value;
    }
    x.device = to_device(halves, count, sizeof *halves);
    return x;
}

double *tensor_values(const void *device, size_t count) {
    const void *host = to_host(device, count, sl_type_bytes(precision));
    double *wide = NEW(double, count);
    for (size_t i = 0; i < count; i++)
        wide[i] = precision == SL_F32
                      ? ((const float *)host)[i]
                      : (float_bits){.bits = (uint32_t)((const uint16_t *)host)[i] << 16}.value;
    return wide;
}

sl_shape typed(sl_shape shape) {
    shape.type = precision;
    return shape;
}

float *blank(size_t count) {
    return to_device(memset(NEW(float, count), 0xff, sizeof(float) * count), count, sizeof(float));
}

double *widened(const float *host, size_t count) {
    double *wide = NEW(double, count);
    for (size_t i = 0; i < count; i++)
        wide[i] = host[i];
    return wide;
}

void expect_close(const double *found, const double *expected, size_t count, double tolerance,
                  const char *file, int line) {
    expect_no_error();
    double peak = 0;
    for (size_t i = 0; i < count; i++)
        peak = fmax(peak, fabs(expected[i]));
    for (size_t i = 0; i < count; i++)
        if (!(fabs(found[i] - expected[i]) <= tolerance * peak))
            fail_msg("%s:%d: element %zu of %zu is %.9g, not %.9g (largest %.3g, tolerance %g)",
                     file, line, i, count, found[i], expected[i], peak, tolerance);
}

static void free_prior(void *prior) {
    sl_prior_free(prior);
}

const sl_prior *golden_prior(const char *name) {
    return prior_at(sl_format(pool, "tests/golden/%s", name));
}

const sl_prior *prior_at(const char *folder) {
    sl_prior *prior = NULL;
    if (sl_prior_open(&error, folder, &prior) == SL_OK)
        sl_own(pool, free_prior, prior);
    return present(prior);
}

const float *golden_tensor(const char *file, const char *name) {
    const char *path = sl_format(pool, "tests/golden/%s.safetensors", file);
    sl_bytes bytes = {0};
    sl_tensors tensors = {0};
    if (sl_file_map(pool, path, &bytes) == SL_OK)
        sl_safetensors_parse(pool, bytes, path, &tensors);
    expect_no_error();
    const sl_tensor *tensor = sl_tensors_find(&tensors, name);
    assert_non_null(tensor);
    return tensor->values;
}
