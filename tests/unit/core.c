#include "core/arena.h"
#include "core/statistics.h"
#include "tests/support/support.h"

/* The known answers that Random123 publishes for Philox4x32-10. */
TEST(philox_gives_its_known_answers) {
    uint32_t bits[4];
    sl_random_bits(bits, (sl_noise){0}, 0);
    assert_memory_equal(bits, ((uint32_t[]){0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}),
                        sizeof bits);
    sl_random_bits(bits, (sl_noise){0x299f31d0a4093822, 0x03707344, 0x13198a2e, 0x85a308d3},
                   0x243f6a88);
    assert_memory_equal(bits, ((uint32_t[]){0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}),
                        sizeof bits);
}

TEST(normals_have_the_moments_of_a_normal) {
    enum { BLOCKS = 50000 };
    const double n = 4.0 * BLOCKS;
    double moments[5] = {0}, neighbours = 0;
    for (int block = 0; block < BLOCKS; block++) {
        float z[4];
        sl_random_normal4(z, (sl_noise){.seed = 1}, block);
        for (int i = 0; i < 4; i++) {
            neighbours += z[i] * z[(i + 1) % 4] / n;
            for (int power = 1; power <= 4; power++)
                moments[power] += pow(z[i], power) / n;
        }
    }
    /* Four standard errors. */
    assert_true(fabs(moments[1]) < 4 * sqrt(1 / n) && fabs(neighbours) < 4 * sqrt(1 / n));
    assert_true(fabs(moments[2] - 1) < 4 * sqrt(2 / n) && fabs(moments[4] - 3) < 4 * sqrt(96 / n));
}

TEST(arena_never_overlaps_live_buffers_and_reuses_dead_ones) {
    enum { BUFFERS = 60, STEPS = 100 };
    for (int trial = 0; trial < 50; trial++) {
        sl_buffer b[BUFFERS];
        size_t total = 0, sum = 0;
        for (int i = 0; i < BUFFERS; i++) {
            const int first = below(STEPS);
            b[i] = (sl_buffer){1 + below(20000), first, first + below(10)};
            sum += b[i].bytes;
        }
        assert_int_equal(sl_arena_plan(pool->error, b, BUFFERS, &total), SL_OK);
        assert_true(total < sum / 2);
        for (int i = 0; i < BUFFERS; i++) {
            assert_true(b[i].offset % SL_ARENA_ALIGNMENT == 0 && b[i].offset + b[i].bytes <= total);
            for (int j = 0; j < i; j++)
                assert_true(b[i].last < b[j].first || b[j].last < b[i].first ||
                            b[i].offset + b[i].bytes <= b[j].offset ||
                            b[j].offset + b[j].bytes <= b[i].offset);
        }
    }
}

TEST(quantiles_interpolate_and_peaks_keep_nan) {
    EXPECT_NEAR(sl_quantile((float[]){4, 1, 3, 2}, 4, 0.5), 2.5, 0);
    EXPECT_NEAR(sl_quantile((float[]){4, 1, 3, 2}, 4, 1), 4, 0);
    assert_true(isnan(sl_peak((const float[]){1, NAN, 5}, 3)));
}

TEST(quantiles_are_those_of_the_sorted_values) {
    for (int trial = 0; trial < 200; trial++) {
        const int count = 2 + below(40), rank = below(count - 1);
        float *values = NEW(float, count), *sorted = NEW(float, count);
        for (int i = 0; i < count; i++)
            sorted[i] = values[i] = (float)(1 + below(trial % 2 ? 4 : 1000));
        sl_sort(sorted, count);
        EXPECT_NEAR(sl_quantile(values, count, (rank + 0.25) / (count - 1)),
                    0.75 * sorted[rank] + 0.25 * sorted[rank + 1], 1e-9);
    }
}
