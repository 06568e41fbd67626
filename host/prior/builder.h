/* Builds a graph from a checkpoint's tensors, checking each shape.
 *
 * A layer function takes node indices and returns its own. After a failure, which goes to the
 * pool's error, they all return node 0, so that a family's builder reads like its network.
 */
#pragma once

#include "io/safetensors.h"
#include "prior/graph.h"

enum { SL_MAX_LEVELS = 10, SL_MAX_BLOCKS = 32 };

typedef struct {
    sl_pool *pool;
    const sl_tensors *tensors;
    bool *used; /* by tensor */
    sl_graph graph;
    int skips[SL_MAX_LEVELS * (SL_MAX_BLOCKS + 1)], skip_count;
} sl_builder;

#define SL_NAME(builder, ...) sl_format((builder)->pool, __VA_ARGS__)

sl_status sl_builder_start(sl_builder *b, sl_pool *pool, const sl_tensors *tensors, sl_shape input);

/* Checks that the output has the input's shape, and that no tensor is left over: a layer that was
 * silently skipped would give a wrong image. */
sl_status sl_builder_finish(sl_builder *b, int output);

sl_shape sl_shape_of(const sl_builder *b, int node);

/* Whether there is a tensor `layer`.weight. */
bool sl_has_layer(const sl_builder *b, const char *layer);

/* Marks the tensors whose names contain `part` as understood, though no layer uses them. */
void sl_ignore_tensors(sl_builder *b, const char *part);

/* The tensor `layer`.`part`, which must be [rows] if `columns` is 0, else [rows, columns, ...]. A
 * size of SL_NONE accepts any. NULL on failure. */
const sl_tensor *sl_take(sl_builder *b, const char *layer, const char *part, int rows, int columns);

/* The weight and bias of a linear layer. Sizes may be SL_NONE. */
sl_linear sl_take_linear(sl_builder *b, const char *layer, int out, int in);

/* The two linear layers of the time embedding. Set its frequencies in the graph. */
void sl_take_embedding(sl_builder *b, const char *first, const char *second);

typedef struct {
    const float *weights, *bias; /* [out, in, kernel, kernel]; the bias may be NULL */
    int out, kernel, stride, pad_before, pad_after;
    sl_linear timed; /* a shift from the time embedding, if it has weights */
    float scale;     /* of the convolution and its bias */
    int residual;    /* a node to add, or SL_NONE */
    float residual_scale;
} sl_conv_layer;

/* The layer `layer` on x's channels, with stride 1 and padding that keeps the size. It may be a
 * linear layer, which is a 1 x 1 convolution. Adjust the fields, then call sl_add_conv. */
sl_conv_layer sl_take_conv(sl_builder *b, const char *layer, int x);
int sl_add_conv(sl_builder *b, int x, sl_conv_layer layer);

/* The same with gated weights, which `gate` gives in the layout of the layer's own. */
int sl_add_gated_conv(sl_builder *b, int x, sl_conv_layer layer, const float *gate);

int sl_add_norm(sl_builder *b, int x, const char *layer, int groups, float epsilon, bool silu);
int sl_add_silu(sl_builder *b, int x);

/* x * exp(gain(e)) + shift(e). */
int sl_add_modulation(sl_builder *b, int x, sl_linear gain, sl_linear shift, bool silu);

int sl_add_sum(sl_builder *b, int x, int y, float y_scale);
int sl_add_concat(sl_builder *b, int x, int y);
int sl_add_shuffle(sl_builder *b, int x, bool to_fine);
int sl_add_attention(sl_builder *b, int qkv, int heads);

/* These two add nothing where the size already fits. The second pads to the next multiple. */
int sl_add_resample(sl_builder *b, int x, sl_resample_mode mode, int height, int width);
int sl_add_padding(sl_builder *b, int x, int multiple);

/* Crops to the input's size. */
int sl_add_crop(sl_builder *b, int x);

/* The stack of skip connections. Push returns x. */
int sl_push_skip(sl_builder *b, int x);
int sl_pop_skip(sl_builder *b);
