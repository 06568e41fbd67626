/* What is made of a fully sampled scan as a whole, outside any acquisition. */
#pragma once

#include "scan/scan.h"

/* The recipe that the paper's prior expects. It replaces the k-space, and reads all of it. */
sl_status sl_prepare_as_paper(sl_scan *scan);

/* One complex image, with the coils combined by ESPIRiT's maps. */
sl_status sl_combined_image(sl_pool *pool, sl_coils kspace, sl_coils *image);
