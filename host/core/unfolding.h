/* Where two points of the object land on one pixel, ESPIRiT finds the plane of their maps, but not
 * which is which. Maps are smooth, so the inner point's is followed outwards from the middle of
 * each row, and the rest of the plane goes to the wing. Host code and kernels share this. */
#pragma once

#include "core/sense_maps.h"

#include <math.h>
#include <stddef.h>

/* All arrays are complex. */
typedef struct {
    float *maps; /* [coils, height, lines + 2 wing] */
    /* [coils, height, lines]: ESPIRiT's maps; its next eigenvectors, times their eigenvalues; and
     * the low-resolution coil images. */
    const float *first, *second, *smooth;
    int coils, height, lines, wing;
    double least, full; /* the second eigenvalues at which a wing's map begins, and is whole */
} sl_unfolding;

typedef struct {
    double re, im;
} sl_pair;

SL_PORTABLE sl_pair sl_pair_at(const float *values, size_t i) {
    const sl_pair z = {values[2 * i], values[2 * i + 1]};
    return z;
}

/* times * conj(z) */
SL_PORTABLE sl_pair sl_pair_turned(double times, sl_pair z) {
    const sl_pair turned = {times * z.re, -times * z.im};
    return turned;
}

SL_PORTABLE sl_pair sl_pair_scaled(double times, sl_pair z) {
    return sl_pair_turned(1, sl_pair_turned(times, z));
}

/* sum + a b */
SL_PORTABLE sl_pair sl_pair_add(sl_pair sum, sl_pair a, sl_pair b) {
    const sl_pair z = {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
    return z;
}

SL_PORTABLE double sl_pair_energy(sl_pair z) {
    return z.re * z.re + z.im * z.im;
}

/* A vector's products with the first and the second eigenvector. */
typedef struct {
    sl_pair first, second;
} sl_in_plane;

SL_PORTABLE sl_in_plane sl_plane_products(const sl_unfolding *u, size_t pixel, const float *vector,
                                          size_t lead) {
    sl_in_plane sums = {{0, 0}, {0, 0}};
    for (size_t c = 0; c < (size_t)u->coils; c++, pixel += (size_t)u->height * u->lines) {
        const sl_pair z = sl_pair_at(vector, c * lead);
        sums.first = sl_pair_add(sums.first, sl_pair_turned(1, sl_pair_at(u->first, pixel)), z);
        sums.second = sl_pair_add(sums.second, sl_pair_turned(1, sl_pair_at(u->second, pixel)), z);
    }
    return sums;
}

/* The second eigenvector, less `overlap` times the first, and times `scale`, is a unit vector. */
typedef struct {
    sl_pair overlap;
    double scale;
} sl_plane_basis;

/* The same vector's coordinates along the first eigenvector and that unit vector. */
SL_PORTABLE sl_in_plane sl_in_basis(sl_in_plane v, sl_plane_basis b) {
    v.second =
        sl_pair_scaled(b.scale, sl_pair_add(v.second, sl_pair_turned(-1, b.overlap), v.first));
    return v;
}

/* Writes the map of those coordinates, with that norm, and the phase that makes the image real. */
SL_PORTABLE void sl_write_map(const sl_unfolding *u, float *map, size_t pixel, sl_plane_basis b,
                              sl_in_plane v, double norm, sl_in_plane image) {
    const sl_pair zero = {0, 0}, plain = {norm, 0};
    const sl_pair along = sl_pair_add(sl_pair_add(zero, sl_pair_turned(1, v.first), image.first),
                                      sl_pair_turned(1, v.second), image.second);
    const double size = sqrt(sl_pair_energy(along));
    const sl_pair factor = size > 0 ? sl_pair_scaled(norm / size, along) : plain;
    const sl_pair second = sl_pair_add(zero, factor, sl_pair_scaled(b.scale, v.second));
    const sl_pair first =
        sl_pair_add(sl_pair_add(zero, factor, v.first), sl_pair_scaled(-1, second), b.overlap);
    for (int c = 0; c < u->coils; c++, pixel += (size_t)u->height * u->lines) {
        const sl_pair z = sl_pair_add(sl_pair_add(zero, first, sl_pair_at(u->first, pixel)), second,
                                      sl_pair_at(u->second, pixel));
        map[0] = (float)z.re;
        map[1] = (float)z.im;
        map += (size_t)2 * u->height * (u->lines + 2 * u->wing);
    }
}

/* From 0 where the second eigenvalue is low to 1 where it shows a fold. */
SL_PORTABLE double sl_fold_gate(double eigenvalue, double least, double full) {
    return fmin(fmax((eigenvalue - least) / (full - least), 0.0), 1.0);
}

/* From the middle of row `half` / 2 to its left if `half` is even, and else to its right. */
SL_PORTABLE void sl_unfold_half_row(const sl_unfolding *u, int half) {
    const sl_sense_maps e = {NULL, NULL, u->coils, u->height, u->lines, u->wing};
    const size_t y = half / 2, plane = (size_t)u->height * u->lines, width = sl_unfolded_width(e);
    const int step = half % 2 ? 1 : -1;
    const float *inner = u->first + 2 * (y * u->lines + u->lines / 2);
    float *row = u->maps + 2 * y * width;
    size_t lead = plane;
    for (int x = u->lines / 2 - (step < 0); x >= 0 && x < u->lines; x += step) {
        const size_t pixel = y * u->lines + x;
        const int beyond = sl_wing_column(e, x);
        const sl_in_plane own = sl_plane_products(u, pixel, u->second + 2 * pixel, plane);
        const double rest = own.second.re - sl_pair_energy(own.first);
        const sl_plane_basis b = {own.first, rest > 0 ? 1 / sqrt(rest) : 0};
        const double gate = beyond < 0 ? 0 : sl_fold_gate(sqrt(own.second.re), u->least, u->full);
        const sl_in_plane image =
            sl_in_basis(sl_plane_products(u, pixel, u->smooth + 2 * pixel, plane), b);
        const sl_in_plane last = sl_in_basis(sl_plane_products(u, pixel, inner, lead), b);
        const double norm =
            sqrt(sl_pair_energy(last.first) + gate * gate * sl_pair_energy(last.second));
        sl_in_plane v = {{1, 0}, {0, 0}};
        if (norm > 0) {
            v.first = sl_pair_scaled(1 / norm, last.first);
            v.second = sl_pair_scaled(gate / norm, last.second);
        }
        const sl_in_plane outer = {sl_pair_turned(-1, v.second), sl_pair_turned(1, v.first)};
        sl_write_map(u, row + (size_t)2 * (x + u->wing), pixel, b, v, 1, image);
        if (beyond >= 0)
            sl_write_map(u, row + (size_t)2 * beyond, pixel, b, outer, gate, image);
        inner = row + (size_t)2 * (x + u->wing);
        lead = u->height * width;
    }
}
