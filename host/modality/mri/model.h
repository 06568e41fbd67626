/* A calibrated MRI scan: how its k-space, its virtual coils and the prior's images are related. */
#pragma once

#include "modality/mri/mixing.h"
#include "modality/mri/mri.h"

typedef struct {
    sl_calibration base;
    sl_pool *pool;
    sl_coils sizes; /* of the scan's own k-space; it has no values */
    bool is_pattern, keeps_samples;
    sl_mixing mixing;
    sl_coils maps; /* of the virtual coils; wider than k-space where the object folds over */
} sl_mri_model;

/* K-space of those sizes with what was acquired, times a factor, and zeros elsewhere. The values
 * are NULL on failure. */
sl_coils sl_acquired_kspace(sl_pool *pool, sl_coils sizes, const sl_measurements *measurements,
                            double factor);

/* Given all else, makes the operator and fills in the calibration's functions. */
sl_status sl_mri_model_finish(sl_mri_model *s, sl_backend *backend);
