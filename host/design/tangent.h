/* Tangent spaces from a set of training images, by PCA of an image's nearest neighbours. */
#pragma once

#include "design/subspace.h"

typedef struct {
    const float *images; /* [count, an image's size], in host memory and the prior's units */
    int count;
    int neighbours, dimension, anchors; /* each is the most that is used */
} sl_training_set;

sl_status sl_tangent_at(sl_pool *pool, const sl_operator *op, const sl_training_set *training,
                        const float *host_image, sl_subspace *tangent);

/* The paper's fixed design: the lines that most raise log det, summed over the tangents at anchors
 * spread evenly through the set. */
sl_status sl_guided_choose(const sl_operator *op, const sl_training_set *training, sl_lines *lines,
                           int added);
