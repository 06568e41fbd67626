#include "tests/support/scans.h"

sl_coils random_maps(int coils, int height, int width) {
    const size_t pixels = (size_t)height * width;
    const sl_coils maps = {NEW(float complex, coils *pixels), coils, height, width};
    for (size_t p = 0; p < pixels; p++) {
        double energy = 0;
        for (size_t at = p; at < coils * pixels; at += pixels) {
            const double real = normal();
            maps.values[at] = (float complex)(real + I * normal());
            energy += pow(cabsf(maps.values[at]), 2);
        }
        for (size_t at = p; at < coils * pixels; at += pixels)
            maps.values[at] /= (float)sqrt(energy);
    }
    return maps;
}

sl_operator *mri_with(sl_coils maps, const int *lines, int count) {
    sl_operator *op = NULL;
    sl_mri_create(pool, sl_coils_to_device(pool, backend, maps), SL_MRI_KSPACE, &op);
    expect_no_error();
    op->select(op, lines, count);
    return op;
}

double *line_matrix(sl_coils maps, int line) {
    const int h = maps.height, w = maps.width;
    const size_t pixels = sl_coil_size(maps), columns = 2 * pixels, rows = (size_t)maps.coils * h;
    double *matrix = NEW(double, 2 * rows * columns);
    for (size_t row = 0; row < rows; row++) {
        for (int p = 0; p < h * w; p++) {
            const int down = ((int)row % h - h / 2) * (p / w - h / 2);
            const int across = (line - w / 2) * (p % w - w / 2);
            const double complex entry =
                maps.values[row / h * pixels + p] / sqrt((double)pixels) *
                cexp(-2 * SL_PI * I * ((double)down / h + (double)across / w));
            double *to = matrix + 2 * (row * columns + p);
            to[0] = to[columns + 1] = creal(entry);
            to[columns] = cimag(entry);
            to[1] = -cimag(entry);
        }
    }
    return matrix;
}
