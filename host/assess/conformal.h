/* The factor that makes intervals cover what they claim to, by conformal risk control (Angelopoulos
 * and others, 2024). A slice is one draw, since its pixels are not independent. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { SL_SCORE_BINS = 8192 };

/* Of |error| / half-width over the head, with each slice's pixels weighing 1 in all. Begin with
 * zeros. */
typedef struct {
    int slices;
    double bins[SL_SCORE_BINS];
} sl_scores;

void sl_scores_add(sl_scores *scores, const float *image, const float *reference,
                   const float *half_width, size_t pixels);

/* The mean share of a slice's head that intervals cover, when multiplied by the factor. */
double sl_scores_coverage(const sl_scores *scores, double factor);

/* With few slices the correction for their number would make the intervals uselessly wide. The
 * factor then covers 90% of those slices' pixels, and promises nothing of others. */
bool sl_scores_suffice(const sl_scores *scores);
double sl_scores_factor(const sl_scores *scores);
