/* Counter-based random numbers: a value depends only on its coordinates, on any device. */
#pragma once

#include "core/portable.h"

#include <math.h>
#include <stdint.h>

/* Independent uses of one seed. The cloud of round r has the stream SL_STREAM_CLOUD + r. */
enum { SL_STREAM_MASK, SL_STREAM_SIMULATION, SL_STREAM_IMAGE, SL_STREAM_CLOUD };

typedef struct {
    uint64_t seed;
    uint32_t stream, sample, step;
    uint32_t
        paired; /* whether add_noise gives samples 2k and 2k + 1 the noise k and its negative */
} sl_noise;

/* Moves on to that sample of a batch, and returns the sign of its noise. */
SL_PORTABLE float sl_noise_of_sample(sl_noise *at, uint32_t offset) {
    const uint32_t sample = at->sample + offset;
    at->sample = at->paired ? sample / 2 : sample;
    return at->paired && sample % 2 ? -1.0f : 1.0f;
}

/* Philox4x32-10 (Salmon et al., 2011) on the counter (block, step, sample, stream). */
SL_PORTABLE void sl_random_bits(uint32_t bits[4], sl_noise at, uint32_t block) {
    uint32_t a = block, b = at.step, c = at.sample, d = at.stream;
    uint32_t low_key = (uint32_t)at.seed, high_key = (uint32_t)(at.seed >> 32);
    for (int round = 0; round < 10; round++) {
        const uint64_t first = (uint64_t)0xD2511F53u * a, second = (uint64_t)0xCD9E8D57u * c;
        a = (uint32_t)(second >> 32) ^ b ^ low_key;
        b = (uint32_t)second;
        c = (uint32_t)(first >> 32) ^ d ^ high_key;
        d = (uint32_t)first;
        low_key += 0x9E3779B9u;
        high_key += 0xBB67AE85u;
    }
    bits[0] = a;
    bits[1] = b;
    bits[2] = c;
    bits[3] = d;
}

/* Strictly between 0 and 1, and exact in a float. */
SL_PORTABLE float sl_unit_interval(uint32_t bits) {
    return ((float)(bits >> 9) + 0.5f) / 8388608.0f;
}

SL_PORTABLE float sl_random_uniform(sl_noise at, uint32_t index) {
    uint32_t bits[4];
    sl_random_bits(bits, at, index);
    return sl_unit_interval(bits[0]);
}

/* Standard normal elements 4 * block to 4 * block + 3, by the Box-Muller transform. */
SL_PORTABLE void sl_random_normal4(float values[4], sl_noise at, uint32_t block) {
    uint32_t bits[4];
    sl_random_bits(bits, at, block);
    for (int i = 0; i < 4; i += 2) {
        const float radius = sqrtf(-2.0f * logf(sl_unit_interval(bits[i])));
        const float angle = (float)(2 * SL_PI) * sl_unit_interval(bits[i + 1]);
        values[i] = radius * cosf(angle);
        values[i + 1] = radius * sinf(angle);
    }
}
