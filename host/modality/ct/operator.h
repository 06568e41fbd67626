/* Parallel-beam CT: line integrals over the square root of the image's longer side, so that one
 * angle has a norm near 1. Measurements are [angles, bins, channels], and a bin is a pixel wide.
 * At 0 degrees the rays run down the columns, and they turn anticlockwise. */
#pragma once

#include "operator/operator.h"

typedef struct {
    const double *degrees;
    int count, bins;
    double offset; /* in bins: where the axis of rotation falls, past the detector's centre */
    /* The centre of n bins or pixels is n / 2 rounded down, as in scikit-image; else (n - 1) / 2.
     */
    bool has_whole_centres;
    bool has_ramp; /* the operator has a balanced form */
} sl_beam;

sl_status sl_ct_create(sl_pool *pool, sl_backend *backend, sl_shape image, sl_beam beam,
                       sl_operator **op);

sl_beam sl_ct_beam(const sl_operator *op);

static inline double sl_ct_centre(sl_beam beam, int n) {
    return beam.has_whole_centres ? floor(n / 2.0) : (n - 1) / 2.0;
}

sl_view sl_ct_view(sl_beam beam, sl_shape s, int index);

/* The tap that many bins away, of a filter whose response rises as the frequency up to `knee`, in
 * cycles per bin, and is level beyond. With a knee of 1/2 it is Ram-Lak's. */
double sl_ramp_tap(int away, double knee);
