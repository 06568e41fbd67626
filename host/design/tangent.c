#include "design/tangent.h"

#include "core/simd.h"
#include "design/logdet.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    float distance;
    int index;
} neighbour;

static int nearer_first(const void *left, const void *right) {
    const neighbour *a = left, *b = right;
    return a->distance != b->distance ? (a->distance > b->distance ? 1 : -1) : a->index - b->index;
}

SL_VECTORISED static float squared_distance(const float *a, const float *b, size_t size) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < size; i++)
        sum += (a[i] - b[i]) * (a[i] - b[i]);
    return sum;
}

sl_status sl_tangent_at(sl_pool *pool, const sl_operator *op, const sl_training_set *training,
                        const float *host_image, sl_subspace *tangent) {
    SL_SCOPED_POOL(scratch, pool->error);
    const size_t size = sl_size(op->image);
    const int count = SL_MIN(training->neighbours, training->count);
    neighbour *all = SL_NEW(&scratch, neighbour, training->count);
    float *nearest = SL_NEW(&scratch, float, count *size);
    SL_TRY(pool->error->status);
#pragma omp parallel for
    for (int i = 0; i < training->count; i++)
        all[i] = (neighbour){squared_distance(host_image, training->images + i * size, size), i};
    qsort(all, training->count, sizeof *all, nearer_first);
    for (int i = 0; i < count; i++)
        memcpy(nearest + i * size, training->images + all[i].index * size, sizeof(float) * size);
    const float *samples =
        sl_to_device(&scratch, op->backend, nearest, count * size, sizeof(float));
    SL_TRY(pool->error->status);
    return sl_subspace_create(pool, op, samples, count, training->dimension, tangent);
}

sl_status sl_guided_choose(const sl_operator *op, const sl_training_set *training, sl_lines *lines,
                           int added) {
    SL_SCOPED_POOL(pool, op->backend->error);
    /* Where every image is a neighbour of every other, all the tangents are the same. */
    const int count =
        training->count <= training->neighbours ? 1 : SL_MIN(training->anchors, training->count);
    sl_subspace *tangents = SL_NEW(&pool, sl_subspace, count);
    SL_TRY(pool.error->status);
    for (size_t i = 0; i < (size_t)count; i++)
        SL_TRY(sl_tangent_at(&pool, op, training,
                             training->images + i * training->count / count * sl_size(op->image),
                             &tangents[i]));
    return sl_logdet_choose(op->backend, tangents, count, lines, added);
}
