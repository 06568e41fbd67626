/* The operator of an object that is wider than the field of view. */
#include "tests/support/dense.h"
#include "tests/support/scans.h"

enum { COILS = 3, HEIGHT = 5 };
static const int WIDTHS[][2] = {{8, 2}, {7, 3}, {6, 3}, {9, 1}}; /* the lines, and a wing */
static const int TAKEN[] = {4, 0, 3};

/* Line j of hybrid space [coils, height], by the Fourier sum over the whole object. */
static double *line_of(sl_coils maps, const float *image, int lines, int j) {
    double complex *line = NEW(double complex, (size_t)COILS *HEIGHT);
    for (int row = 0; row < COILS * HEIGHT; row++) {
        for (int u = 0; u < maps.width; u++) {
            const int turns = (j - lines / 2) * (u - (maps.width - lines) / 2 - lines / 2);
            line[row] += maps.values[row * maps.width + u] *
                         ((const float complex *)image)[row % HEIGHT * maps.width + u] *
                         cexp(-2 * SL_PI * I * turns / lines) / sqrt(lines);
        }
    }
    return (double *)line;
}

static sl_operator *unfolded(sl_coils maps, int lines) {
    sl_operator *op = NULL;
    assert_int_equal(sl_mri_create_unfolded(pool, sl_coils_to_device(pool, backend, maps), lines,
                                            SL_MRI_HYBRID, &op),
                     SL_OK);
    op->select(op, TAKEN, SL_COUNT(TAKEN));
    return op;
}

TEST(a_wide_object_folds_over_by_definition) {
    for (int i = 0; i < SL_COUNT(WIDTHS); i++) {
        const int lines = WIDTHS[i][0];
        const sl_coils maps = random_maps(COILS, HEIGHT, lines + 2 * WIDTHS[i][1]);
        const sl_operator *op = unfolded(maps, lines);
        const size_t size = sl_size(op->image), count = op->block * lines;
        const array x = random_array(2 * size, 0, 1), y = random_array(2 * count, 0, 1);
        double *expected = NEW(double, 2 * count);
        for (size_t n = 0; n < 2; n++) {
            EACH(int, j, TAKEN) {
                const double *line = line_of(maps, x.host + n * size, lines, *j);
                for (size_t r = 0; r < op->block; r++)
                    expected[n * count + 2 * (r / 2 * lines + *j) + r % 2] = line[r];
            }
        }
        float *ax = blank(y.count), *ay = blank(x.count), *twice = blank(x.count),
              *normal = blank(x.count);
        op->forward(op, ax, x.device, 2);
        EXPECT_DEVICE(ax, expected, y.count, 2e-6);
        op->adjoint(op, ay, y.device, 2);
        EXPECT_NEAR(*dense_product(tensor_values(ay, x.count), widened(x.host, x.count), 1, x.count,
                                   1, true),
                    *dense_product(expected, widened(y.host, y.count), 1, y.count, 1, true), 1e-4);
        op->adjoint(op, twice, ax, 2);
        op->normal(op, normal, x.device, 2);
        EXPECT_DEVICE(normal, tensor_values(twice, x.count), x.count, 2e-6);
    }
}

/* The blocks may mix the coils, and turn a line's phase. */
TEST(its_bands_measure_the_energy_of_each_line) {
    for (int i = 0; i < SL_COUNT(WIDTHS); i++) {
        const int lines = WIDTHS[i][0], middle = HEIGHT / 2;
        const sl_coils maps = random_maps(COILS, HEIGHT, lines + 2 * WIDTHS[i][1]);
        const sl_operator *op = unfolded(maps, lines);
        const array x = random_array(sl_size(op->image), 0, 1);
        const size_t row = (size_t)2 * maps.width;
        sl_bands bands;
        assert_int_equal(op->bands(op, pool, &bands), SL_OK);
        assert_int_equal(bands.count, 1);
        SL_DO(backend, line_blocks, bands.blocks, bands.encoding, 1);
        const size_t rows = bands.rows;
        const double *seen =
            dense_product(tensor_values(bands.blocks, lines * rows * row),
                          widened(x.host + middle * row, row), lines * rows, row, 1, false);
        for (int j = 0; j < lines; j++, seen += rows) {
            const double complex *line = (double complex *)line_of(maps, x.host, lines, j);
            double energy = 0;
            for (int c = 0; c < COILS; c++)
                energy += pow(cabs(line[c * HEIGHT + middle]), 2);
            EXPECT_NEAR(*dense_product(seen, seen, 1, rows, 1, true), energy, 1e-5);
        }
    }
}

/* In each row one coil, a different one, is faint, and orthogonal to the others. So the reduced
 * operator is the whole one without that coil, however loud its data are. */
TEST(the_reduced_operator_drops_a_rows_faint_combination_from_maps_and_data_alike) {
    for (int i = 0; i < SL_COUNT(WIDTHS); i++) {
        const int lines = WIDTHS[i][0], width = lines + 2 * WIDTHS[i][1];
        const sl_coils maps = random_maps(COILS, HEIGHT, width),
                       strong = random_maps(COILS, HEIGHT, width);
        for (int at = 0; at < COILS * HEIGHT * width; at++) {
            const int coil = at / width / HEIGHT;
            const bool faint = coil == at / width % HEIGHT % COILS;
            maps.values[at] = (float complex)((faint ? 0.012 : 1 + coil) *
                                              cexp(2 * SL_PI * I * coil * (at % width) / width));
            strong.values[at] = faint ? 0 : maps.values[at];
        }
        const sl_operator *op = unfolded(maps, lines)->reduced, *without = unfolded(strong, lines);
        const array x = random_array(2 * sl_size(op->image), 0, 1),
                    y = random_array(2 * op->block * lines, 0, 1);
        float *found = blank(x.count), *expected = blank(x.count);
        op->adjoint(op, found, y.device, 2);
        without->adjoint(without, expected, y.device, 2);
        EXPECT_DEVICE(found, tensor_values(expected, x.count), x.count, 5e-6);
        op->normal(op, found, x.device, 2);
        without->normal(without, expected, x.device, 2);
        EXPECT_DEVICE(found, tensor_values(expected, x.count), x.count, 5e-6);
    }
}
