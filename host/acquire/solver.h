/* A solver: one way from measurements to images. Each is a file in solvers/, and a row in solver.c.
 */
#pragma once

#include "modality/modality.h"

typedef struct sl_solver {
    const char *name; /* its value of --sampler */
    /* Sets the protocol's cloud and final samplers, and `fits_data`. It may change the counts. */
    sl_status (*resolve)(const sl_request *, const sl_defaults *, sl_protocol *);
    /* Writes the sampling's count of images to the device. */
    sl_status (*solve)(const sl_problem *, const sl_sampling *, float *samples);
    /* It is sl_draw, so its memory is planned beforehand, and a sweep's cells can share a batch. */
    bool is_diffusion;
    const char *options; /* that it takes and some others do not, as "a|b"; or NULL */
    /* Fails if samples that are finite still show that it diverged. It may be NULL. */
    sl_status (*check)(const sl_problem *, const sl_sampling *, const float *samples);
} sl_solver;

/* NULL past the last. */
const sl_solver *sl_solver_at(int index);

/* The default: the paper's solver for its preset, and otherwise ours. */
const sl_solver *sl_preset_solver(int preset);
