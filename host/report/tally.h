/* The numbers of a sweep's cells, and their arms. An arm is a point without its seed. Arms that
 * differ only in how they choose lines form a group, and are compared with each other. */
#pragma once

#include "report/cells.h"

#define SL_SCORES "nrmse|ssim|psnr|psnr_head"
#define SL_TIMES "calibration|cloud|selection|reconstruction|total"
enum { SL_SCORE_PSNR = 2, SL_SCORE_COUNT = 4, SL_TIME_COUNT = 5, SL_LINE_BINS = 256 };

typedef struct {
    float scores[SL_SCORE_COUNT];
    bool done;
} sl_scored;

typedef struct {
    const char *rule, *group, *series; /* a series is an arm without its budget */
    bool fixed;
    long done;
    double accel, seconds[SL_TIME_COUNT],
        lines[SL_LINE_BINS]; /* sums over the cells that are done */
} sl_arm;

typedef struct {
    int points, arm_count;
    long units;  /* slices */
    int *arm_of; /* by point */
    long *done;  /* by point */
    sl_arm *arms;
    int *input_of, *slice_of; /* by unit */
    sl_scored *cells;         /* [units, points] */
    long failed, missing;
    json_t *problems; /* the first few cells that failed or are missing */
    /* For "data", "convention", "hardware", "fallback" and "warnings": the cells with each value.
     */
    json_t *facts;
} sl_tally;

sl_status sl_tally_create(sl_pool *pool, const json_t *plan, sl_tally *tally);
void sl_tally_add(sl_tally *tally, sl_pool *pool, const sl_stored_cell *cell);

/* As asked for, or else as it came out; NaN if neither is known. */
double sl_cell_accel(const sl_stored_cell *cell);
