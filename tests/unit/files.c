#include "io/fetch.h"
#include "io/output.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FLOATS = 2 * 3 * 50 * 7 * 130 };

/* It holds 0, 1, 2 and so on. */
static const char *counting_file(FILE **file) {
    assert_non_null(*file = tmpfile());
    for (int i = 0; i < FLOATS; i++)
        fwrite(&(float){(float)i}, sizeof(float), 1, *file);
    assert_int_equal(fflush(*file), 0);
    return sl_format(pool, "/proc/self/fd/%d", fileno(*file));
}

TEST(a_fetch_gives_what_a_read_gives_in_any_order) {
    FILE *file = NULL;
    sl_bytes bytes;
    assert_int_equal(sl_file_map(pool, counting_file(&file), &bytes), SL_OK);
    float *read = SL_NEW(pool, float, FLOATS), *fetched = SL_NEW(pool, float, FLOATS);
    for (int trial = 0; trial < 2 * 2 * 4; trial++) {
        const bool is_complex = trial % 2;
        sl_array view = {
            bytes.data, {is_complex ? 'c' : 'f', is_complex ? 8 : 4}, 4, {3, 50, 7, 130}};
        sl_array_pack(&view, trial / 2 % 2);
        view.data += 2 * view.stride[trial / 4];
        view.shape[trial / 4] = 1;
        sl_array_read(read, &view);
        assert_int_equal(sl_array_fetch(pool->error, fetched, &view), SL_OK);
        assert_memory_equal(fetched, read, sizeof(float) * FLOATS);
    }
    fclose(file);
}

static float half_by_definition(int bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float finite =
        exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);
    return copysignf(exponent < 31 ? finite : fraction ? NAN : INFINITY, bits >> 15 ? -1.0f : 1.0f);
}

TEST(every_half_reads_exactly_in_either_byte_order) {
    enum { HALVES = 1 << 16 };
    unsigned char *bytes = NEW(unsigned char, 2 * (size_t)HALVES);
    float *read = NEW(float, HALVES);
    for (int big = 0; big < 2; big++) {
        for (int i = 0; i < HALVES; i++) {
            bytes[2 * i + big] = i & 255;
            bytes[2 * i + !big] = i >> 8;
        }
        sl_array view = {bytes, {'f', 2, .big_endian = big}, 2, {256, 256}};
        sl_array_pack(&view, false);
        sl_array_read(read, &view);
        for (int i = 0; i < HALVES; i++) {
            const float expected = half_by_definition(i);
            assert_true(isnan(expected) ? isnan(read[i]) : read[i] == expected);
            assert_true(!signbit(read[i]) == !signbit(expected));
        }
    }
}

TEST(a_mapped_file_that_is_cut_short_is_a_plain_error) {
    FILE *file = NULL;
    const char *path = counting_file(&file);
    sl_bytes bytes;
    sl_error fetching = {0}, checking = {0};
    assert_int_equal(sl_file_map(pool, path, &bytes), SL_OK);
    assert_int_equal(sl_file_check_whole(&checking, path), SL_OK);
    assert_int_equal(ftruncate(fileno(file), 0), 0);
    assert_true(((const float *)bytes.data)[1000] == 1000);
    const sl_array view = {bytes.data, {'f', 4}, 1, {FLOATS}, {4}};
    assert_int_equal(sl_array_fetch(&fetching, SL_NEW(pool, float, FLOATS), &view), SL_BAD_INPUT);
    assert_non_null(strstr(fetching.message, "was cut short"));
    assert_int_equal(sl_file_check_whole(&checking, path), SL_BAD_INPUT);
    fclose(file);
}

TEST(abandoned_output_leaves_no_file) {
    char folder[] = "/tmp/sightline-XXXXXX";
    int status = 0;
    assert_non_null(mkdtemp(folder));
    const pid_t child = fork();
    if (child == 0) {
        const bool staged = sl_stage(pool, folder, "a") && sl_stage(pool, folder, "b");
        sl_abandon_output();
        _exit(!staged);
    }
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    assert_int_equal(rmdir(folder), 0);
}
