/* A run's settings with the preset's defaults filled in and checked against the scan. */
#pragma once

#include "io/json.h"
#include "operator/simulation.h"
#include "sampler/sampler.h"
#include "study/scan.h"
#include "study/settings.h"

typedef struct {
    int preset, policy;
    int budget, acs;
    int prefix;   /* lines before the first cloud; with a fixed policy, the whole budget */
    sl_mask mask; /* of the prefix */
    int rounds;   /* 0 where nothing is left to choose */
    int cloud, samples;
    sl_sampler cloud_sampler, final_sampler;
    sl_simulation simulation; /* no coils for measured k-space */
    uint64_t seed;
    sl_type precision; /* set once the device is known */
} sl_protocol;

sl_status sl_protocol_resolve(sl_error *error, const sl_settings *settings, const sl_scan *scan,
                              sl_protocol *protocol);

/* How many lines there are after that many rounds. */
int sl_lines_after(const sl_protocol *protocol, int rounds);

/* Every setting, under its option's name. A new reference. */
json_t *sl_protocol_record(sl_pool *pool, const sl_protocol *protocol);
