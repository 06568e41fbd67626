/* Choosing directions, against brute force and closed forms. */
#include "design/wedges.h"

#include "modality/ct/operator.h"
#include "tests/support/support.h"

enum { COUNT = 11 };

static double turn(double from, double to) {
    return (90 + remainder(to - from - 90, 180)) * SL_PI / 180;
}

/* To the nearest other direction of a set, ahead or behind. */
static double nearest(const double *degrees, unsigned set, int j, int sign) {
    double least = SL_PI;
    for (int i = 0; i < COUNT; i++)
        if (i != j && set >> i & 1)
            least = fmin(least, turn(sign * degrees[j], sign * degrees[i]));
    return least;
}

static double pinned_walk(const double *degrees, unsigned set, int j) {
    return set >> j & 1 ? 0
                        : 1 / (1 / nearest(degrees, set, j, 1) + 1 / nearest(degrees, set, j, -1));
}

static double error_left(sl_directions d, unsigned before, unsigned after) {
    double sum = 0;
    for (int j = 0; j < COUNT; j++) {
        const double arc = (nearest(d.degrees, ~0u, j, 1) + nearest(d.degrees, ~0u, j, -1)) / 2;
        if (!(before >> j & 1))
            sum += arc * pow(d.energies[j], d.contrast) * pinned_walk(d.degrees, after, j) /
                   pinned_walk(d.degrees, before, j);
    }
    return sum;
}

static unsigned set_of(const sl_lines *lines) {
    unsigned set = 0;
    for (int i = 0; i < lines->count; i++)
        set |= 1u << lines->order[i];
    return set;
}

TEST(the_planned_directions_are_the_best_of_all_sets) {
    for (int trial = 0; trial < 40; trial++) {
        double degrees[COUNT], energies[COUNT], least = INFINITY, gained = 0;
        for (int j = 0; j < COUNT; j++) {
            degrees[j] = 200 * normal();
            energies[j] = exp(normal());
        }
        sl_directions d = {degrees, energies, 1 + trial % 2};
        const int taken = 1 + below(3), added = 1 + below(5);
        sl_lines lines, some;
        sl_lines_create(pool, COUNT, 0, COUNT - 1, &lines);
        sl_lines_create(pool, COUNT, 0, COUNT - 1, &some);
        for (int i = 0; i < taken; i++)
            sl_lines_take(&lines, 3 * i + below(3));
        const unsigned before = set_of(&lines);
        sl_lines_copy(&some, &lines);
        sl_wedges_choose(pool->error, d, &lines, added, added);
        sl_wedges_choose(pool->error, d, &some, added, 1);
        expect_no_error();
        for (unsigned set = 0; set < 1u << (COUNT - 1); set++)
            if ((set & before) == before && __builtin_popcount(set) == taken + added)
                least = fmin(least, error_left(d, before, set));
        EXPECT_NEAR(error_left(d, before, set_of(&lines)), least, 1e-8);
        assert_true(some.count == taken + 1 && some.order[taken] == lines.order[taken]);
        for (int i = taken; i < lines.count; i++)
            gained += lines.gains[i];
        d.contrast = 1;
        EXPECT_NEAR(gained, error_left(d, before, before) - error_left(d, before, set_of(&lines)),
                    1e-8);
    }
}

TEST(unknown_energies_and_repeated_directions_still_give_every_line_once) {
    const double degrees[] = {0, 180, 90, 270, 360, 45, 45, 135},
                 energies[] = {NAN, 0, INFINITY, -1, 0, 0, NAN, 0};
    for (int added = 1; added <= SL_COUNT(degrees); added++) {
        sl_lines lines;
        sl_lines_create(pool, SL_COUNT(degrees), 0, SL_COUNT(degrees), &lines);
        sl_wedges_choose(pool->error, (sl_directions){degrees, energies, 1.5}, &lines, added,
                         added);
        expect_no_error();
        assert_int_equal(__builtin_popcount(set_of(&lines)), added);
    }
}

/* For exp(-x^2 / 2 a^2 - y^2 / 2 b^2) it is a^2 b^2 / (a^2 cos^2 + b^2 sin^2). */
TEST(a_gaussians_energy_in_each_direction_is_its_closed_form) {
    enum { SIDE = 64, VIEWS = 12 };
    const double a = 7, b = 4;
    double degrees[VIEWS], energies[VIEWS] = {0};
    for (int j = 0; j < VIEWS; j++)
        degrees[j] = 15 * j;
    float *image = NEW(float, (size_t)SIDE *SIDE);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            image[y * SIDE + x] = (float)exp(-pow((x - 30) / a, 2) / 2 - pow((y - 33) / b, 2) / 2);
    sl_operator *op = NULL;
    sl_ct_create(pool, backend, (sl_shape){1, SIDE, SIDE, 1}, (sl_beam){degrees, VIEWS, SIDE}, &op);
    op->add_energies(op, energies, array_of(image, (size_t)SIDE * SIDE).device, 1, 2);
    expect_no_error();
    for (int j = 0; j < VIEWS; j++) {
        const double t = degrees[j] * SL_PI / 180;
        EXPECT_NEAR(energies[j], 2 * pow(a * b / hypot(a * cos(t), b * sin(t)), 2), 0.02);
    }
}
