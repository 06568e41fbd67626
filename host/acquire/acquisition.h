/* An acquisition: it is opened on a geometry, is fed measured lines, proposes the next ones, and
 * reconstructs.
 *
 *     sl_acquisition_open(pool, &inputs, &a);
 *     while ((count = sl_acquisition_due(a))) {
 *         sl_acquisition_propose(a, count, &lines);
 *         ... sl_acquisition_feed(a, line, readout) for each of them ...
 *     }
 *     sl_acquisition_reconstruct(a, &posterior);
 *
 * It calibrates as soon as it needs to, and keeps that and its device memory between calls. It
 * knows only what it was fed, so neither a choice nor an image can depend on any other line.
 * Failures go to the pool's error, which must be the backend's.
 */
#pragma once

#include "acquire/cache.h"
#include "design/subspace.h"

typedef struct sl_acquisition sl_acquisition;

/* What these point to must outlive the acquisition. */
typedef struct {
    const sl_protocol *protocol; /* with the geometry, and any training images */
    sl_prescan prescan;
    sl_backend *backend;
    const sl_prior *prior;
    sl_network_cache *networks; /* may be NULL, as may the next two */
    sl_slice_cache *cache;
    const sl_monitor *monitor;
} sl_acquisition_inputs;

/* The pool owns it. */
sl_status sl_acquisition_open(sl_pool *pool, const sl_acquisition_inputs *inputs,
                              sl_acquisition **acquisition);

/* Copies a line, which must be open. It need not be one that was proposed. */
sl_status sl_acquisition_feed(sl_acquisition *a, int line, sl_readout readout);

/* Calibrates on the ACS and takes the device memory, unless that is done. The calls below do this
 * themselves. */
sl_status sl_acquisition_calibrate(sl_acquisition *a);

/* How many lines the protocol takes in its next step; 0 once it has taken them all. */
int sl_acquisition_due(const sl_acquisition *a);

/* Names `count` open lines, which last until the next proposal: the given ones or the ACS, then the
 * rest of the prefix, and after that a round of the rule. It names fewer only where the given ones
 * or the ACS end. */
sl_status sl_acquisition_propose(sl_acquisition *a, int count, sl_index_list *proposed);

/* Draws a cloud [the protocol's count, image] from the lines so far, on the device. */
sl_status sl_acquisition_cloud(sl_acquisition *a, const float **cloud);

/* What the final samples are, and what they were drawn from. It lasts until the next call. */
typedef struct {
    const sl_protocol *protocol;
    const sl_measurements *measurements;
    const sl_calibration *calibration; /* refitted, if the protocol has pilots */
    sl_problem problem;
    const float *samples, *cloud; /* on the device; the last round's cloud, or NULL */
    bool loosened;                /* the problem's noise stands for errors of the model too */
} sl_posterior;

sl_status sl_acquisition_reconstruct(sl_acquisition *a, sl_posterior *posterior);

/* Has later reconstructions fit the data more loosely. False if they are as loose as they may be.
 */
bool sl_acquisition_loosen(sl_acquisition *a);

/* ---- Final samples of several acquisitions, in one batch ---- */

/* Does all that a reconstruction does before its final samples. */
sl_status sl_acquisition_refit(sl_acquisition *a);

/* After that: whether two can share a batch; and the draw, which each one's next reconstruction
 * takes for its own. Their samples must not number more than `batch`. */
bool sl_acquisitions_fit(sl_acquisition *a, sl_acquisition *b);
sl_status sl_acquisitions_draw(sl_acquisition *const *all, int count, int batch);

/* ---- What it has done ---- */

#define SL_STAGES "calibration|cloud|selection|reconstruction"
enum { SL_STAGE_CALIBRATION, SL_STAGE_CLOUD, SL_STAGE_SELECTION, SL_STAGE_IMAGE, SL_STAGE_COUNT };

typedef struct {
    sl_lines lines; /* those that were fed, then any that were only proposed */
    int rounds;
    const sl_calibration *calibration; /* NULL until one was needed */
    sl_geometry_scores scores; /* on the last round's subspace, or else the final samples' */
    sl_evaluations evaluations;
    sl_batching cloud_batching, final_batching;
    double seconds[SL_STAGE_COUNT]; /* work from the cache counts in full */
} sl_history;

const sl_history *sl_acquisition_history(const sl_acquisition *a);
