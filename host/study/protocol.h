/* A task's settings with the preset's defaults filled in and checked against the scan. A line is a
 * k-space line, a CT angle or an image row. */
#pragma once

#include "design/tangent.h"
#include "io/json.h"
#include "io/mask.h"
#include "operator/ct.h"
#include "operator/simulation.h"
#include "sampler/sampler.h"
#include "study/scan.h"

typedef enum { SL_TASK_RUN, SL_TASK_SCORE, SL_TASK_NEXT, SL_TASK_RECON } sl_task;

typedef struct {
    sl_task task;
    int operator_kind, preset, policy;
    sl_own_rule rule;
    int candidates, first, end; /* only the lines in [first, end) can be taken */
    int budget, acs;
    sl_index_list given; /* lines from a mask file, or those that the data already hold */
    int prefix;          /* lines before the first cloud; with a fixed policy, the whole budget */
    int prefix_policy;
    sl_mask mask;
    int rounds; /* 0 where nothing is left to choose */
    int cloud, samples;
    int pilots; /* samples that the coil maps are refitted to; 0 if they are not */
    sl_sampler cloud_sampler, pilot_sampler, final_sampler;
    const char *train;  /* NULL if there are no training images, or no need of them */
    sl_library library; /* without its images */
    bool has_intervals;
    double target_nrmse; /* 0 for none */
    bool whiten;
    int virtual_coils, convention;
    sl_beam beam;
    sl_simulation simulation; /* no coils unless k-space is simulated */
    uint64_t seed;
    bool exact;        /* whether `auto` needs f32 */
    sl_type precision; /* once the device is known */
    int origin;
} sl_protocol;

sl_status sl_protocol_resolve(sl_pool *pool, sl_task task, const sl_settings *settings,
                              const sl_prior *prior, const sl_scan *scan, sl_protocol *protocol);

/* How many lines there are after that many rounds. */
int sl_lines_after(const sl_protocol *protocol, int rounds);
