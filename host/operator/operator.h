/* A linear measurement operator A, made of candidates (k-space lines) of which some are selected.
 *
 * Images and measurements are in device memory. A sample's measurements are candidates * block
 * floats, in the operator's own order; those of unselected candidates are zero.
 */
#pragma once

#include "backend/device.h"

/* The operator restricted to bands of image rows, where it acts on each row alone. Band b is the
 * rows from height * b / count up to height * (b + 1) / count. */
typedef struct {
    int count;
    int rows;            /* of a candidate's matrix, at most SL_MAX_BLOCK */
    const float *blocks; /* [count, candidates, rows, width * channels], on the device */
} sl_bands;

typedef struct sl_operator sl_operator;
struct sl_operator {
    sl_backend *backend;
    sl_shape image; /* with a batch of 1 */
    int candidates;
    size_t block; /* floats that one candidate measures */

    void (*select)(sl_operator *, const int *host_indices, int count);
    void (*forward)(const sl_operator *, float *y, const float *x, int batch);
    void (*adjoint)(const sl_operator *, float *x, const float *y, int batch);
    void (*normal)(const sl_operator *, float *to, const float *x, int batch); /* A'A */

    /* What every candidate, selected or not, would measure: to is [candidates, batch, block], and
     * scratch is as large. */
    void (*probe)(const sl_operator *, float *to, const float *x, int batch, float *scratch);
    sl_status (*bands)(const sl_operator *, sl_pool *pool, int band_height, sl_bands *bands);
};
