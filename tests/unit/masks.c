#include "design/masks.h"
#include "tests/support/support.h"

#include <stdlib.h>

static sl_lines with_centre(int width, int first, int end, int acs) {
    sl_lines lines;
    sl_lines_create(pool, width, first, end, &lines);
    expect_no_error();
    for (int i = 0; i < acs; i++)
        sl_lines_take(&lines, sl_central_first(width, acs) + i);
    return lines;
}

TEST(masks_meet_every_budget_and_keep_the_gap_they_report) {
    for (int trial = 0; trial < 4 * 12 * 3; trial++) {
        const sl_mask mask = {trial % 4, 0.25, 2, trial};
        const int budget = 320 / (1 + trial / 4 % 12);
        sl_lines lines = with_centre(320, 0, 320, 20);
        const int gap = sl_mask_fill(&lines, mask, budget);
        assert_int_equal(lines.count, budget);
        assert_true(lines.order[0] == 150 && lines.order[19] == 169);
        const bool poisson = mask.kind == SL_MASK_POISSON;
        assert_int_equal(gap, poisson && budget >= 160 ? 1 : 2);
        for (int i = 20; i < budget; i++) {
            assert_true(lines.order[i] >= 0 && lines.order[i] < 320);
            for (int j = 0; j < i; j++)
                assert_true(abs(lines.order[i] - lines.order[j]) >= (poisson ? gap : 1));
        }
    }
}

TEST(masks_never_take_an_empty_column) {
    for (int trial = 0; trial < 4 * 9; trial++) {
        sl_lines lines = with_centre(16, 3, 13, 2);
        sl_mask_fill(&lines, (sl_mask){trial % 4, 2, 2, trial}, 2 + trial / 4);
        for (int i = 0; i < lines.count; i++)
            assert_true(lines.order[i] >= 3 && lines.order[i] < 13);
    }
}

TEST(equispaced_spreads_over_the_columns_outside_the_centre) {
    sl_lines lines = with_centre(16, 0, 16, 4);
    sl_mask_fill(&lines, (sl_mask){SL_MASK_EQUISPACED}, 8);
    assert_memory_equal(lines.order, ((int[]){6, 7, 8, 9, 1, 4, 11, 14}), 8 * sizeof(int));
}

TEST(random_masks_draw_with_their_weights) {
    enum { WIDTH = 16, TRIALS = 4000 };
    for (int uniform = 0; uniform < 2; uniform++) {
        double counts[WIDTH] = {0}, weights[WIDTH], total = 0, chi_squared = 0;
        for (int seed = 0; seed < TRIALS; seed++) {
            sl_lines lines = with_centre(WIDTH, 0, WIDTH, 0);
            sl_mask_fill(&lines,
                         (sl_mask){uniform ? SL_MASK_RANDOM : SL_MASK_GAUSSIAN, 0.5, 1, seed}, 1);
            counts[lines.order[0]]++;
        }
        for (int j = 0; j < WIDTH; j++)
            total += weights[j] = uniform ? 1 : exp(-pow((j - 8) / 4.0, 2) / 2);
        for (int j = 0; j < WIDTH; j++)
            chi_squared +=
                pow(counts[j] - TRIALS * weights[j] / total, 2) / (TRIALS * weights[j] / total);
        assert_true(chi_squared < 37.7); /* the 99.9th percentile, with 15 degrees of freedom */
    }
}
