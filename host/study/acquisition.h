/* The acquisition loop: calibrate, then draw a cloud and choose lines round by round, then
 * reconstruct. It sees k-space only through the scanner, a line at a time, so neither the choice
 * nor the image can depend on a line that was not acquired. */
#pragma once

#include "design/subspace.h"
#include "operator/calibration.h"
#include "study/protocol.h"

typedef struct {
    sl_coils sizes; /* without values */
    int first_line, end_line;
    /* Fills one column of `acquired`. */
    void (*measure)(const void *user, sl_coils acquired, int line);
    const void *user;
} sl_scanner;

#define SL_STAGES "calibration|cloud|selection|reconstruction"
enum { SL_STAGE_CALIBRATION, SL_STAGE_CLOUD, SL_STAGE_SELECTION, SL_STAGE_IMAGE, SL_STAGE_COUNT };

/* Images are [height, width], in the scanner's units. */
typedef struct {
    sl_lines lines;
    int gap; /* that the mask kept */
    sl_calibration calibration;
    float *image;         /* the magnitude of the final samples' mean */
    float *spread;        /* their standard deviation; of the last cloud if there is one sample */
    bool has_spread;      /* with one sample and no cloud there is none, and `spread` is NaN */
    float *zero_filled;   /* the root sum of squares of the acquired lines */
    sl_geometry geometry; /* on the last cloud's subspace; without a cloud, the final samples' */
    sl_evaluations evaluations;
    int batches[2]; /* of the cloud, and of the final samples */
    size_t bytes;   /* that sampling takes on the device */
    double seconds[SL_STAGE_COUNT];
} sl_acquisition;

/* The pool owns the outcome, which is all in host memory. */
sl_status sl_acquire(sl_pool *pool, sl_backend *backend, const sl_prior *prior,
                     const sl_protocol *protocol, const sl_scanner *scanner,
                     const sl_monitor *monitor, sl_acquisition *outcome);
