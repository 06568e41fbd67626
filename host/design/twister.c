#include "design/twister.h"

enum { WORDS = SL_TWISTER_WORDS, MIDDLE = 397 };

static uint32_t folded(uint32_t word) {
    return word ^ word >> 30;
}

/* The seeding goes round the words from 1, with word 0 a copy of the last. */
static int advance(uint32_t *state, int at) {
    if (at + 1 < WORDS)
        return at + 1;
    state[0] = state[WORDS - 1];
    return 1;
}

void sl_twister_seed(sl_twister *twister, const uint32_t *key, int length) {
    uint32_t *x = twister->state;
    int at = 1;
    x[0] = 19650218;
    for (uint32_t i = 1; i < WORDS; i++)
        x[i] = 1812433253U * folded(x[i - 1]) + i;
    for (int i = 0; i < WORDS || i < length; i++, at = advance(x, at))
        x[at] = (x[at] ^ 1664525U * folded(x[at - 1])) + key[i % length] + (uint32_t)(i % length);
    for (int i = 1; i < WORDS; i++, at = advance(x, at))
        x[at] = (x[at] ^ 1566083941U * folded(x[at - 1])) - (uint32_t)at;
    x[0] = 0x80000000U;
    twister->at = 0;
}

static uint32_t next_word(sl_twister *twister) {
    uint32_t *x = twister->state;
    const int at = twister->at;
    twister->at = (at + 1) % WORDS;
    const uint32_t joined = (x[at] & 0x80000000U) | (x[twister->at] & 0x7fffffffU);
    x[at] = x[(at + MIDDLE) % WORDS] ^ joined >> 1 ^ (joined & 1 ? 0x9908b0dfU : 0);
    uint32_t word = x[at] ^ x[at] >> 11;
    word ^= word << 7 & 0x9d2c5680U;
    word ^= word << 15 & 0xefc60000U;
    return word ^ word >> 18;
}

double sl_twister_uniform(sl_twister *twister) {
    const uint32_t upper = next_word(twister) >> 5, lower = next_word(twister) >> 6;
    return (upper * 0x1p26 + lower) * 0x1p-53;
}

uint32_t sl_twister_below(sl_twister *twister, uint32_t high) {
    if (high == 1)
        return 0;
    const uint32_t bits = UINT32_MAX >> __builtin_clz(high - 1);
    for (;;) {
        const uint32_t drawn = next_word(twister) & bits;
        if (drawn < high)
            return drawn;
    }
}
