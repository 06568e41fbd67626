/* The two leading eigenvectors of a Hermitian matrix at each pixel, by power iteration. */
#pragma once

#include "core/portable.h"

#include <math.h>

enum { SL_MAX_SPAN = 11 };

/* All arrays are complex. The matrix at (y, x) is positive semi-definite, and is the sum over i and
 * j of down[y, i] kernel[i, :, :, j] across[j, x]. */
typedef struct {
    const float *kernel; /* [rows, coils, coils, span] */
    const float *down;   /* [height, rows] */
    const float *across; /* [span, width] */
    /* [coils, height, width]: each pixel's start, which becomes its unit eigenvector. The two keep
     * a real, positive product, which fixes the phase. */
    float *first;
    /* [coils, sl_second_rows, width]: on every `stride`th row, the next eigenvector times its
     * value.
     */
    float *second;
    int coils, height, width, rows, span, stride, iterations;
} sl_pixel_matrices;

SL_PORTABLE int sl_second_rows(const sl_pixel_matrices *m) {
    return (m->height + m->stride - 1) / m->stride;
}

/* Stands for a start of zero. */
#define SL_FAINT_START 1e-10f

/* The second iteration starts from unit numbers of these phases, which follow no pattern. */
SL_PORTABLE float sl_second_phase(int coil) {
    return (float)(coil * coil);
}
