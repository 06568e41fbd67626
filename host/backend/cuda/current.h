/* The current device belongs to the calling thread, and any other code in the process may change
 * it, even in a callback between two of our operations. So every function that calls CUDA begins
 * with SL_ON_CARD, which selects our card for its block and then selects the caller's again. */
#pragma once

#define SL_ON_CARD(ordinal) SL_ON_CARD_AT(ordinal, __LINE__)
#define SL_ON_CARD_AT(ordinal, line) SL_ON_CARD_AS(ordinal, line)
#define SL_ON_CARD_AS(ordinal, line)                                                               \
    const int callers_card_##line __attribute__((cleanup(sl_cuda_leave), unused)) =                \
        sl_cuda_enter(ordinal)

/* Returns the card to go back to, or -1. */
int sl_cuda_enter(int ordinal);
void sl_cuda_leave(const int *ordinal);
