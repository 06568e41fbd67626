/* The number formats of the libraries' stand-ins. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef union {
    float value;
    uint32_t bits;
} float_bits;

/* To the nearest number with that many bits of mantissa, ties to even: 10 for TF32, 7 for bf16. */
static inline float rounded(float value, int kept) {
    const uint32_t unit = 1u << (23 - kept), bits = (float_bits){value}.bits;
    const float_bits near = {.bits = (bits + unit / 2 - 1 + bits / unit % 2) / unit * unit};
    return isnan(value) ? NAN : near.value;
}

static inline float element_at(const void *values, size_t i, bool bf16) {
    if (!bf16)
        return ((const float *)values)[i];
    return (float_bits){.bits = (uint32_t)((const uint16_t *)values)[i] << 16}.value;
}

static inline void set_element(void *values, size_t i, bool bf16, float value) {
    if (bf16)
        ((uint16_t *)values)[i] = (float_bits){rounded(value, 7)}.bits >> 16;
    else
        ((float *)values)[i] = value;
}

/* NVIDIA's scaling rule: with beta 0, the old value is not read. */
static inline void blend(void *values, size_t i, bool bf16, float value, float beta) {
    set_element(values, i, bf16, beta == 0 ? value : value + beta * element_at(values, i, bf16));
}
