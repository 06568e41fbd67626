/* What modalities share whose measurements are simulated from a real image, with nothing to
 * calibrate. Their operators keep a line's measurements together, in the prior's units. */
#pragma once

#include "modality/modality.h"

typedef sl_status (*sl_operator_maker)(sl_pool *, sl_backend *, const sl_protocol *,
                                       sl_operator **);

/* The start of such a modality's own settings. */
typedef struct {
    sl_operator_maker make_operator;
    double noise;
} sl_image_settings;

/* Checks the scan and the prior, and gives the geometry that many lines of that many pixels or
 * bins. `own` is in the request's pool. */
sl_status sl_image_resolve(const sl_request *request, sl_protocol *protocol, sl_image_settings *own,
                           int candidates, int points);

/* Completes the defaults. `budget` is a fraction of the candidates. */
sl_defaults sl_image_defaults(const sl_request *request, const sl_protocol *protocol, double budget,
                              sl_defaults defaults);

/* These serve in a modality's row as they are. */
void sl_image_record(const sl_protocol *protocol, json_t *settings);
sl_status sl_image_scanner(const sl_setup *setup, const sl_scan *scan, sl_scanner **scanner);
sl_status sl_image_calibrate(const sl_setup *setup, const sl_prescan *prescan,
                             const sl_measurements *measurements, sl_calibration **calibration);
sl_status sl_image_for_training(sl_error *error, float *to, sl_slice slice, const sl_prior *prior);
