/* `local` for lines that each see one direction of the image's spectrum, as CT angles do. Between
 * two such lines lies a wedge that nothing has seen. */
#pragma once

#include "design/lines.h"

typedef struct {
    const double *degrees;  /* of each candidate, in any order; half a turn changes nothing */
    const double *energies; /* the expected squared error per radian, in each one's direction */
    double contrast;        /* the plan weighs the energies to this power */
} sl_directions;

/* Finds the best `planned` more lines, and takes the `added` of them that gain most. That many must
 * be open. A line's gain is the squared error that it should remove. */
sl_status sl_wedges_choose(sl_error *error, sl_directions directions, sl_lines *lines, int planned,
                           int added);
