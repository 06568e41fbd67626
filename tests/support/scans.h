/* Small MRI problems. */
#pragma once

#include "modality/mri/operator.h"
#include "tests/support/support.h"

/* Random maps with unit norm at each pixel. */
sl_coils random_maps(int coils, int height, int width);

sl_operator *mri_with(sl_coils maps, const int *lines, int count);

/* The real matrix [coils * height * 2, height * width * 2] of one line, from the definition of the
 * centred unitary transform. */
double *line_matrix(sl_coils maps, int line);
