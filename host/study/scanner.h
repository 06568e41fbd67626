/* A scanner stands between a scan and the acquisition. It gives out only the lines that are asked
 * for, in the prior's units, so neither a choice nor an image can depend on any other. */
#pragma once

#include "study/protocol.h"

/* A value in the input's units is offset + scale times one in the prior's. */
typedef struct {
    double scale, offset;
} sl_units;

/* No scan is taken to be cleaner than this, in the prior's units. */
#define SL_LEAST_NOISE 0.003

typedef struct sl_scanner sl_scanner;
struct sl_scanner {
    sl_operator *op;
    sl_units units;
    double noise;        /* the deviation of a real component, in the prior's units */
    double maps_misfit;  /* the share of the calibration data that the coil maps do not explain */
    double folded_share; /* of the image's energy, where the object folds over */
    bool has_poor_maps;  /* by either measure */
    bool carries_phase;  /* the maps hold the image's smooth phase, so the image is nearly real */
    const bool *pattern; /* [height, width]: what was acquired, if it is not whole lines; or NULL */

    /* Selects the lines in the operator, and writes their measurements to the device. */
    sl_status (*measure)(sl_scanner *, const sl_lines *, float *y);
    /* Another operator like `op`, with a selection of its own. */
    sl_status (*copy_operator)(const sl_scanner *, sl_pool *pool, sl_backend *, sl_operator **);
    /* From an estimate in the prior's units to a picture [height, width] in the input's. A `loose`
     * one does not fit the data closely, so the acquired samples are put back. */
    sl_status (*show)(const sl_scanner *, const sl_lines *, float *picture, const float *host_image,
                      bool loose);
    /* A picture from those lines without a prior: zero filling. The function may be NULL. */
    float *(*plain)(const sl_scanner *, sl_pool *pool, const sl_lines *);
    /* Another scanner, whose coil maps are refitted to those lines and that estimate. MRI only. */
    sl_status (*refit)(const sl_scanner *, sl_pool *pool, const sl_lines *, const float *host_image,
                       sl_scanner **);
};

/* Calibrates on the protocol's central lines. The scan must outlive the scanner. */
sl_status sl_mri_scanner(sl_pool *pool, sl_backend *backend, const sl_prior *prior,
                         const sl_scan *scan, const sl_protocol *protocol,
                         const sl_monitor *monitor, sl_scanner **scanner);

/* For CT and rows, which are simulated from an image. */
sl_status sl_image_scanner(sl_pool *pool, sl_backend *backend, const sl_prior *prior,
                           const sl_scan *scan, const sl_protocol *protocol,
                           const sl_monitor *monitor, sl_scanner **scanner);

/* A real image [pixels, channels] in the prior's units. Black to white is [-1, 1] for a prior of
 * one channel; a complex prior takes white at its signal level. `guessed` says that the range was
 * neither [0, 1] nor bytes, so that the image's own extremes served. */
sl_units sl_image_for_prior(float *to, sl_coils image, const sl_prior *prior, bool *guessed);
