/* The Mersenne Twister MT19937, seeded and drawn from as NumPy's RandomState is. It is here only to
 * repeat other people's masks; our own noise comes from core/random.h. */
#pragma once

#include <stdint.h>

enum { SL_TWISTER_WORDS = 624 };

typedef struct {
    uint32_t state[SL_TWISTER_WORDS];
    int at;
} sl_twister;

/* RandomState(key), for a sequence of at least one word. */
void sl_twister_seed(sl_twister *twister, const uint32_t *key, int length);

/* uniform(): in [0, 1). */
double sl_twister_uniform(sl_twister *twister);

/* randint(0, high), for a positive `high`. */
uint32_t sl_twister_below(sl_twister *twister, uint32_t high);
