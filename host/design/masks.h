/* The fixed masks, which look at no data. */
#pragma once

#include "design/lines.h"

#include <stdint.h>

typedef enum {
    SL_MASK_POISSON,
    SL_MASK_GAUSSIAN,
    SL_MASK_EQUISPACED,
    SL_MASK_RANDOM,
    SL_MASK_CENTRE_OUT,
    SL_MASK_GOLDEN,
    SL_MASK_UNIFORM,
    SL_MASK_UNIFORM_OFFSET,
    SL_MASK_KINDS
} sl_mask_kind;

typedef struct {
    sl_mask_kind kind;
    double scale; /* the Gaussian's deviation, over half the width */
    int gap;      /* Poisson: the least difference of index from every line taken */
    uint64_t seed;
} sl_mask;

/* The first of `count` central lines: 150 for 20 of 320. */
static inline int sl_central_first(int candidates, int count) {
    return candidates / 2 - count / 2;
}

/* The line that `count` central ones have, and one fewer lack. */
static inline int sl_central_newest(int candidates, int count) {
    return sl_central_first(candidates, count) + (count % 2 ? count - 1 : 0);
}

/* Adds lines until there are exactly `total`; that many must be open. Where the gap leaves no line
 * to take, it is lowered. Returns the gap that held. */
int sl_mask_fill(sl_lines *lines, sl_mask mask, int total);
