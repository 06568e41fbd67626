/* An acquisition under way: calibrate and take the prefix, then draw a cloud and choose lines round
 * by round, then draw the final samples. It sees the scan only through its scanner. */
#pragma once

#include "study/preparation.h"

#define SL_STAGES "calibration|cloud|selection|reconstruction"
enum { SL_STAGE_CALIBRATION, SL_STAGE_CLOUD, SL_STAGE_SELECTION, SL_STAGE_IMAGE, SL_STAGE_COUNT };

typedef struct {
    sl_pool *pool; /* owns all of it */
    const sl_monitor *monitor;
    sl_protocol protocol;
    sl_problem problem;
    sl_preparation *preparation;
    sl_scanner *scanner; /* the preparation's, or for the final samples one with refitted maps */
    sl_pool *refitting;  /* owns that one */
    sl_library library;
    sl_pool *choosing; /* owns `local`, until the last round */
    struct sl_local *local;
    sl_lines lines;
    int round;                  /* those that are done */
    float *y, *cloud, *samples; /* on the device */
    sl_geometry geometry;       /* on the last round's subspace, or else the final samples' */
    sl_evaluations evaluations;
    sl_batching cloud_batching, final_batching;
    bool loosened; /* the problem's noise was raised, to stand for errors of the model */
    bool drawn;    /* sl_acquisitions_draw has drawn the final samples */
    double seconds[SL_STAGE_COUNT]; /* shared work counts in full for each that uses it */
} sl_acquisition;

/* Give the first three fields, the preparation, and the problem's backend, prior and shelf. */
sl_status sl_acquisition_start(sl_acquisition *a, const sl_scan *scan);

/* Draws the cloud, given the lines so far. */
sl_status sl_acquisition_cloud(sl_acquisition *a);

/* The next round: a cloud, then its lines. */
sl_status sl_acquisition_round(sl_acquisition *a);

/* Refits the coil maps to the lines so far, if the protocol does and that has not been done.
 * sl_acquisition_reconstruct begins with it; call it before sl_acquisitions_draw. */
sl_status sl_acquisition_refit(sl_acquisition *a);

/* Whether two can draw their final samples in one batch; and that draw, ahead of each one's
 * sl_acquisition_reconstruct. Their samples must not number more than `batch`. */
bool sl_acquisitions_fit(sl_acquisition *a, sl_acquisition *b);
sl_status sl_acquisitions_draw(sl_acquisition *const *all, int count, int batch);

sl_status sl_acquisition_reconstruct(sl_acquisition *a);

/* The mean [an image's size] of samples on the device, in host memory. NULL on failure. */
float *sl_acquisition_mean(const sl_acquisition *a, sl_pool *pool, const float *samples, int count);
