/* The pictures of results, as PNG files that the pool owns. They know arrays and labels only. */
#pragma once

#include "core/tensor.h"
#include "core/window.h"
#include "io/file.h"

/* A panel's text: a title above it, and two lines below. Any may be NULL. */
typedef struct {
    const char *title, *captions[2];
} sl_labels;

/* The marks of the mask's panel. */
enum { SL_MARK_NONE, SL_MARK_FIRST, SL_MARK_ADDED };

/* Pictures are [height, width]. The first row of panels is the reference, the mask and the image;
 * the second is the error, the filled part and the uncertainty. Without a reference, zero filling
 * and the determined part take the first column. */
typedef struct {
    int height, width;
    const float *reference, *zero_filled, *image;
    const float *determined, *filled, *uncertainty; /* each may be NULL */
    const unsigned char *marks;                     /* enlarged by sl_panel_zoom */
    sl_labels input, mask, output;
    const char *uncertainty_title;
    sl_window window;
} sl_run_panels;

int sl_panel_zoom(int height, int width);
sl_status sl_run_figure(sl_pool *pool, const sl_run_panels *e, sl_bytes *png);

/* A grid of the first samples. Two channels are shown as a magnitude, and others as their mean,
 * from -1 to 1. One channel begins at `black`. */
sl_status sl_samples_figure(sl_pool *pool, const float *samples, sl_shape shape, double black,
                            sl_bytes *png);
