/* What a scan can carry besides its k-space: coil maps, a reference, noise samples and a scale. */
#pragma once

#include "study/scan.h"

enum { SL_PAPER_HEIGHT = 384, SL_PAPER_WIDTH = 320 };

/* From the files that the settings name. The maps may still have the readout's oversampling. */
sl_status sl_load_extras(sl_scan *scan, const sl_settings *settings, int stored_height);

/* The recipe that the paper's prior expects. It replaces the k-space, and reads all of it. */
sl_status sl_prepare_as_paper(sl_scan *scan);
