/* What the host finds in a scan's calibration data, before any device is needed. */
#pragma once

#include "modality/mri/espirit.h"
#include "modality/mri/model.h"

typedef struct {
    sl_mri_model model; /* with its scale, mixing and noise */
    /* What the maps are estimated from or judged on, in the virtual coils: the scan's own centre,
     * or a separate scan's. */
    sl_acs acs;
    double noise;
    bool has_gaps;
    sl_espirit_fit fit; /* unless the maps are given */
} sl_mri_findings;
