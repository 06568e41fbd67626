/* The arithmetic behind the cuDNN stand-in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sizes and strides are listed as N, C, H, W; for a filter, K, C, R, S. */
typedef struct {
    void *values;
    bool bf16, is_virtual;
    int64_t id, alignment, sizes[4], strides[4];
} dnn_tensor;

typedef struct {
    dnn_tensor x, w, y; /* for the data gradient: dx, w and dy */
    int64_t before[2], after[2], strides[2], dilations[2];
    dnn_tensor z, bias; /* if it is fused, y gains residual * z + bias */
    float alpha, beta, residual;
    bool flipped, backward, fused;
    int kept_bits; /* of each input's mantissa */
    void *workspace;
    size_t workspace_bytes;
} dnn_convolution;

/* Whether the sizes of the three tensors fit one another. */
bool dnn_is_consistent(const dnn_convolution *c);

/* Takes a dnn_convolution. */
void dnn_convolve(void *convolution);
