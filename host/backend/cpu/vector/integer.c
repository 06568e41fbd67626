#include "backend/cpu/vector/integer.h"

#if SL_LANES >= 8
#include <float.h>
#include <math.h>

enum { WORDS = SL_INTEGER_CHANNELS / 2, SUMS = LANES == 16 ? 24 : 12 };
typedef int32_t ints __attribute__((vector_size(4 * SL_LANES)));

/* Adding 1.5 * 2^23 rounds to a whole number, which is left in the low bits. */
SL_INLINE vec_bits rounded(const float *from, vec scale) {
    return (vec_bits)(load(from, LANES) * scale + 12582912.0f);
}

SL_INLINE vec to_words(const float *low, const float *high, vec scale) {
    return (vec)((rounded(low, scale) & 0xFFFF) | rounded(high, scale) << 16);
}

#if SL_LANES == 16
SL_INLINE ints add_products(ints sums, vec a, vec b) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

SL_INLINE ints larger_int(ints a, ints b) {
    return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

/* 16 channels of each of two rows. */
SL_INLINE void round_two(float *to, size_t lead, const float *from, size_t depth, vec scale) {
    const vec a = (vec)rounded(from, scale), b = (vec)rounded(from + depth, scale);
    const vec words = (vec)(((vec_bits)_mm512_shuffle_f32x4(a, b, 0x44) & 0xFFFF) |
                            (vec_bits)_mm512_shuffle_f32x4(a, b, 0xEE) << 16);
    _mm256_storeu_ps(to, _mm512_castps512_ps256(words));
    _mm256_storeu_ps(to + lead, (__m256)_mm512_extractf64x4_pd((__m512d)words, 1));
}
#else
SL_INLINE ints add_products(ints sums, vec a, vec b) {
    sums = (ints)_mm256_add_epi32((__m256i)sums, _mm256_madd_epi16((__m256i)a, (__m256i)b));
    __asm__("" : "+x"(sums)); /* or the compiler delays the sums, and spills */
    return sums;
}

SL_INLINE ints larger_int(ints a, ints b) {
    return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

SL_INLINE void round_two(float *to, size_t lead, const float *from, size_t depth, vec scale) {
    store(to, to_words(from, from + WORDS, scale), LANES);
    store(to + lead, to_words(from + depth, from + depth + WORDS, scale), LANES);
}
#endif

/* No sum can overflow while the largest of a row times the sum of a column's sizes fits in 31 bits.
 * This split of those bits loses about as much on either side. */
static float largest_in_row(size_t depth) {
    return SL_MIN(32767, 140000 / sqrtf((float)depth));
}

void SL_WIDE(sl_round_panel)(float *panel, size_t depth, size_t width) {
    const float room = 0x1.fcp30f / largest_in_row(depth) - (float)depth;
    for (float *column = panel; column < panel + width; column += LANES) {
        vec sum = {0}, top = splat(FLT_MIN);
        for (size_t k = 0; k < depth; k++) {
            const vec w = load(column + k * width, LANES);
            sum += larger(w, -w);
            top = larger(top, larger(w, -w));
        }
        const vec unit = larger(splat(FLT_MIN), larger(top / 32767, sum / room));
        for (size_t k = 0; k < depth / 2; k++) {
            const float *low = column + (k + k / WORDS * WORDS) * width;
            store(column + k * width, to_words(low, low + WORDS * width, 1 / unit), LANES);
        }
        store(column + depth / 2 * width, unit, LANES);
    }
}

/* As integers, the sizes of floats keep their order, and NaN is the largest. */
static float largest_size(const float *values, size_t count) {
    ints tops[2] = {0};
    for (size_t i = 0; i < count; i += (size_t)2 * LANES)
        for (size_t k = 0; k < 2; k++)
            tops[k] = larger_int(tops[k], (ints)load(values + i + k * LANES, LANES) & INT32_MAX);
    const ints both = larger_int(tops[0], tops[1]);
    int32_t top = 0;
#pragma omp simd reduction(max : top)
    for (int lane = 0; lane < LANES; lane++)
        top = SL_MAX(top, both[lane]);
    return ((vec)(ints){top})[0];
}

float SL_WIDE(sl_round_rows)(float *to, size_t lead, const float *from, size_t rows, size_t depth) {
    const float unit = largest_size(from, rows * depth) / largest_in_row(depth) + FLT_MIN;
    const vec scale = splat(1 / unit);
    for (size_t k = 0; k < depth; k += SL_INTEGER_CHANNELS)
        for (size_t row = 0; row < rows; row += 2)
            round_two(to + row * lead + k / 2, lead, from + row * depth + k, depth, scale);
    return unit;
}

SL_INLINE void block(const sl_product *p, size_t row, int rows, int vectors) {
    const size_t a_lead = p->a_lead, c_lead = p->c_lead;
    const float *a = p->a + row * a_lead;
    const vec *b = (const vec *)p->b;
    float *c = p->c + row * c_lead;
    ints sums[SUMS] = {0};
    int left = p->depth / 2;
    do {
#pragma GCC unroll 24
        for (int i = 0; i < rows * vectors; i++)
            sums[i] = add_products(sums[i], splat(a[i / vectors * a_lead]), b[i % vectors]);
        a++;
        b += vectors;
    } while (--left);
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; i++)
        ((vec *)(c + i / vectors * c_lead))[i % vectors] =
            __builtin_convertvector(sums[i], vec) * b[i % vectors];
}

SL_INLINE void panel(const sl_product *p, int vectors) {
    int row = 0;
    for (; SUMS == 24 && row + 8 <= p->rows; row += 8)
        block(p, row, 8, vectors);
    for (; row + 4 <= p->rows; row += 4)
        block(p, row, 4, vectors);
    for (; row < p->rows; row++)
        block(p, row, 1, vectors);
}

void SL_WIDE(sl_multiply_rounded)(const sl_product *p) {
    if (p->columns == 3 * LANES)
        panel(p, 3);
    else if (p->columns == 2 * LANES)
        panel(p, 2);
    else
        panel(p, 1);
}
#endif
