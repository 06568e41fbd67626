#include "assess/metrics.h"

#include <math.h>
#include <stddef.h>

enum { WINDOW = 7 };
static const double HEAD_LEVEL = 0.08;

/* Of the uniform window whose first pixel is g and u, with sample variances. */
static double window_similarity(const float *g, const float *u, size_t width, double range) {
    const double n = WINDOW * WINDOW, c1 = pow(0.01 * range, 2), c2 = pow(0.03 * range, 2);
    double mean_g = 0, mean_u = 0, squares = 0, product = 0;
    for (size_t y = 0; y < WINDOW; y++) {
        for (size_t x = 0; x < WINDOW; x++) {
            const double a = g[y * width + x], b = u[y * width + x];
            mean_g += a / n;
            mean_u += b / n;
            squares += a * a + b * b;
            product += a * b;
        }
    }
    const double means = mean_g * mean_g + mean_u * mean_u;
    const double variances = (squares - n * means) / (n - 1);
    const double covariance = (product - n * mean_g * mean_u) / (n - 1);
    return (2 * mean_g * mean_u + c1) * (2 * covariance + c2) / ((means + c1) * (variances + c2));
}

double sl_relative_error(const float *reference, const float *image, size_t pixels, double offset) {
    double error = 0, energy = 0;
    for (size_t i = 0; i < pixels; i++) {
        error += pow((double)image[i] - reference[i], 2);
        energy += pow(reference[i] - offset, 2);
    }
    return sqrt(error / energy);
}

sl_metrics sl_compare_images(const float *reference, const float *image, sl_shape s, bool fastmri) {
    const size_t width = s.width, height = fastmri ? SL_MIN(s.height, s.width) : s.height,
                 area = height * width;
    const size_t first = (s.height - height) / 2 * width, count = s.batch * area;
    double low = INFINITY, peak = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        const double value = reference[i / area * sl_pixels(s) + first + i % area];
        low = fastmri ? 0 : fmin(low, value);
        peak = fmax(peak, value);
    }
    double energy = 0, error = 0, head_error = 0, head = 0, similarity = 0, windows = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t at = i / area * sl_pixels(s) + first + i % area;
        const double square = pow((double)reference[at] - image[at], 2);
        energy += pow(reference[at], 2);
        error += square;
        if (reference[at] > HEAD_LEVEL * peak) {
            head_error += square;
            head++;
        }
        if (i % area / width + WINDOW <= height && i % width + WINDOW <= width) {
            similarity += window_similarity(reference + at, image + at, width, peak - low);
            windows++;
        }
    }
    return (sl_metrics){sqrt(error / energy), 20 * log10(peak / sqrt(error / (double)count)),
                        windows > 0 ? similarity / windows : NAN,
                        20 * log10(peak / sqrt(head_error / head)), fastmri};
}
