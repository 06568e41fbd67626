/* Small matrix products on one thread, with no packing and no checks. They run between other steps
 * on data that is still in cache, where a library call would cost as much as the product. */
#pragma once

#include "backend/cpu/vector/lanes.h"

/* c [rows, columns] = a [rows, depth] b [depth, columns]. The columns are whole vectors. */
typedef struct {
    float *c;
    const float *a, *b;
    size_t c_lead, b_lead;
    size_t a_lead, a_step; /* between a's rows, and along one */
    int rows, columns, depth;
    bool accumulate;
} sl_product;

/* A product is fastest when its rows are a multiple of this. */
enum { SL_PRODUCT_ROWS = 24 };

/* The columns that go through the registers together, out of those that are left. */
SL_INLINE int panel_width(int columns) {
    return columns % (3 * LANES) == 0 ? 3 * LANES : SL_MIN(columns, 2 * LANES);
}

void SL_WIDE(sl_multiply)(const sl_product *p);
