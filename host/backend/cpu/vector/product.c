#include "backend/cpu/vector/product.h"

/* AVX-512 has twice the registers. */
enum { SUMS = LANES == 16 ? 24 : 12 };

SL_INLINE void block(const sl_product *p, size_t row, size_t column, int rows, int vectors) {
    const size_t a_lead = p->a_lead, a_step = p->a_step, b_lead = p->b_lead, c_lead = p->c_lead;
    const float *a = p->a + row * a_lead, *b = p->b + column;
    float *c = p->c + row * c_lead + column;
    vec sums[SUMS];
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; i++)
        sums[i] = p->accumulate ? ((vec *)(c + i / vectors * c_lead))[i % vectors] : (vec){0};
    int left = p->depth;
    do {
#pragma GCC unroll 24
        for (int i = 0; i < rows * vectors; i++)
            sums[i] += a[i / vectors * a_lead] * ((const vec *)b)[i % vectors];
        a += a_step;
        b += b_lead;
    } while (--left);
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; i++)
        ((vec *)(c + i / vectors * c_lead))[i % vectors] = sums[i];
}

SL_INLINE void panel(const sl_product *p, int column, int vectors) {
    const int most = SL_MIN(SUMS / vectors, 8), rows = p->rows;
    int row = 0;
    for (; row + most <= rows; row += most)
        block(p, row, column, most, vectors);
    for (; most > 4 && row + 4 <= rows; row += 4)
        block(p, row, column, 4, vectors);
    for (; row + 2 <= rows; row += 2)
        block(p, row, column, 2, vectors);
    if (row < rows)
        block(p, row, column, 1, vectors);
}

void SL_WIDE(sl_multiply)(const sl_product *p) {
    for (int column = 0, width = 0; column < p->columns; column += width) {
        width = panel_width(p->columns - column);
        if (width == 3 * LANES)
            panel(p, column, 3);
        else if (width == 2 * LANES)
            panel(p, column, 2);
        else
            panel(p, column, 1);
    }
}

/* oneDNN packs both matrices, which costs as much as the product when b has few columns. */
static bool narrow_gemm(const sl_gemm *g, size_t i) {
    enum { MOST_COLUMNS = 32, MOST_FLOATS = 1 << 15 };
    const size_t n = g->n;
    if (n % LANES || n > MOST_COLUMNS || n * g->k > MOST_FLOATS || g->k == 0 ||
        (g->beta != 0 && g->beta != 1))
        return false;
    float scaled[MOST_FLOATS] __attribute__((aligned(64)));
    const float *b = (const float *)g->b.values + i * g->b.stride;
    const size_t down = g->b.transposed ? 1 : g->b.lead, across = g->b.transposed ? g->b.lead : 1;
    for (size_t k = 0; k < (size_t)g->k; k++)
        for (size_t j = 0; j < n; j++)
            scaled[k * n + j] = g->alpha * b[k * down + j * across];
    SL_WIDE(sl_multiply)
    (&(sl_product){(float *)g->c + i * g->c_stride, (const float *)g->a.values + i * g->a.stride,
                   scaled, g->c_lead, n, g->a.transposed ? 1 : g->a.lead,
                   g->a.transposed ? g->a.lead : 1, g->m, g->n, g->k, g->beta == 1});
    return true;
}

void SL_WIDE(sl_cpu_fill_product)(sl_cpu *cpu) {
    cpu->narrow_gemm = narrow_gemm;
}
