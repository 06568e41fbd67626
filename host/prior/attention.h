/* Multi-head self-attention over an image's pixels, as matrix products and a softmax.
 *
 * `shape` is the output's. The input has three times the channels: queries, keys, then values. A
 * head is a run of consecutive channels.
 */
#pragma once

#include "backend/backend.h"

/* Floats in the attention weights, [batch, heads, pixels, pixels]. */
size_t sl_attention_weights(sl_shape shape, int heads);

void sl_attention_forward(sl_backend *backend, float *y, float *weights, const float *qkv,
                          sl_shape shape, int heads);

/* Scratch is as large as the weights. */
void sl_attention_backward(sl_backend *backend, float *dqkv, float *scratch, const float *dy,
                           const float *weights, const float *qkv, sl_shape shape, int heads);
