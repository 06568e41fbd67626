/* The shapes and descriptions that host code and kernels share. Images are NHWC; a complex number
 * is two adjacent floats, so a complex image has two channels. */
#pragma once

#include "core/portable.h"

#include <stdbool.h>
#include <stddef.h>

/* Only a network's activations are ever other than f32. bf16 is how they are stored, with float
 * sums. With i16 and tf32 they are stored as floats, and a product may round them and its weights.
 */
#define SL_TYPES "f32|bf16|i16|tf32"
typedef enum { SL_F32, SL_BF16, SL_I16, SL_TF32 } sl_type;

SL_PORTABLE size_t sl_type_bytes(sl_type type) {
    return type == SL_BF16 ? 2 : 4;
}

typedef struct {
    int batch, height, width, channels;
    sl_type type;
} sl_shape;

SL_PORTABLE size_t sl_pixels(sl_shape shape) {
    return (size_t)shape.height * shape.width;
}

SL_PORTABLE size_t sl_sample_size(sl_shape shape) {
    return sl_pixels(shape) * shape.channels;
}

SL_PORTABLE size_t sl_size(sl_shape shape) {
    return sl_sample_size(shape) * shape.batch;
}

SL_PORTABLE size_t sl_shape_bytes(sl_shape shape) {
    return sl_size(shape) * sl_type_bytes(shape.type);
}

/* One term of a linear combination. A term without values is left out. */
typedef struct {
    float weight;
    const void *values;
    sl_type type;
} sl_term;

/* With `factors`, which are in device memory, weight i is multiplied by factors[i]. A recorded step
 * takes the numbers that change between steps that way. */
typedef struct {
    sl_term term[3];
    const float *factors;
    sl_type type; /* of the result */
} sl_sum;

SL_PORTABLE float sl_weight_of(sl_sum sum, int i) {
    return sum.factors ? sum.term[i].weight * sum.factors[i] : sum.term[i].weight;
}

/* A dot product is summed in this many parts; see the backend's `dot`. */
enum { SL_DOT_PARTS = 64 };

/* The most rows of a candidate's block in the backend's `local_gain`, and of several in `whiten`.
 */
enum { SL_MAX_BLOCK = 32, SL_MAX_WHITENED = 64 };

/* Below this fraction of its trace, what remains of a float Gram matrix is rounding. */
#define SL_GRAM_FLOOR 1e-7
