#include "prior/builder.h"

#include <string.h>

enum { MAX_NODES = 8192, MAX_CHANNELS = 1 << 15, MAX_KERNEL = 15 };

static bool failed(const sl_builder *b) {
    return b->pool->error->status != SL_OK;
}

/* Records a fault of the checkpoint, and gives the node that stands for a failure. */
#define FAULT(b, format, ...)                                                                      \
    (sl_fail((b)->pool->error, SL_BAD_INPUT, "%s: " format, (b)->tensors->path, ##__VA_ARGS__), 0)

static sl_node node_on(const sl_builder *b, sl_node_kind kind, int x) {
    return (sl_node){.kind = kind,
                     .shape = sl_shape_of(b, x),
                     .in = {x, SL_NONE, SL_NONE},
                     .vector = {SL_NONE, SL_NONE},
                     .scale = {1, 1}};
}

static int add_node(sl_builder *b, sl_node node) {
    if (failed(b))
        return 0;
    if (b->graph.node_count == MAX_NODES)
        return FAULT(b, "the network has more than %d layers", MAX_NODES);
    if (node.shape.channels < 1 || node.shape.channels > MAX_CHANNELS)
        return FAULT(b, "a layer has %d channels; the limit is %d", node.shape.channels,
                     MAX_CHANNELS);
    b->graph.nodes[b->graph.node_count] = node;
    return b->graph.node_count++;
}

/* A node has two vectors at most, so there is room for them while there is room for it. */
static int add_vector(sl_builder *b, sl_vector vector) {
    if (failed(b))
        return SL_NONE;
    b->graph.vectors[b->graph.vector_count] = vector;
    return b->graph.vector_count++;
}

sl_status sl_builder_start(sl_builder *b, sl_pool *pool, const sl_tensors *tensors,
                           sl_shape input) {
    *b = (sl_builder){.pool = pool,
                      .tensors = tensors,
                      .used = SL_NEW(pool, bool, tensors->count),
                      .graph = {.nodes = SL_NEW(pool, sl_node, MAX_NODES),
                                .vectors = SL_NEW(pool, sl_vector, 2 * MAX_NODES + 2)}};
    add_node(b, (sl_node){.kind = SL_NODE_INPUT,
                          .shape = input,
                          .in = {SL_NONE, SL_NONE, SL_NONE},
                          .vector = {SL_NONE, SL_NONE}});
    return pool->error->status;
}

sl_status sl_builder_finish(sl_builder *b, int output) {
    const int in = sl_shape_of(b, 0).channels, out = sl_shape_of(b, output).channels;
    if (in != out)
        (void)FAULT(b, "the network maps %d channels to %d; a denoiser keeps their number", in,
                    out);
    for (int i = 0; i < b->tensors->count; i++)
        if (!b->used[i])
            (void)FAULT(b, "the tensor %s belongs to no supported layer",
                        b->tensors->tensors[i].name);
    return b->pool->error->status;
}

sl_shape sl_shape_of(const sl_builder *b, int node) {
    return b->graph.nodes[node].shape;
}

bool sl_has_layer(const sl_builder *b, const char *layer) {
    return !failed(b) && sl_tensors_find(b->tensors, SL_NAME(b, "%s.weight", layer));
}

void sl_ignore_tensors(sl_builder *b, const char *part) {
    for (int i = 0; i < b->tensors->count; i++)
        if (strstr(b->tensors->tensors[i].name, part))
            b->used[i] = true;
}

static bool fits(size_t size, int wanted) {
    return wanted == SL_NONE ? size >= 1 && size <= MAX_CHANNELS : size == (size_t)wanted;
}

const sl_tensor *sl_take(sl_builder *b, const char *layer, const char *part, int rows,
                         int columns) {
    const char *name = SL_NAME(b, "%s.%s", layer, part);
    const sl_tensor *t = sl_tensors_find(b->tensors, name);
    if (!t) {
        (void)FAULT(b, "the tensor %s is missing", name);
        return NULL;
    }
    const bool square = t->axes == 4 && t->shape[2] == t->shape[3] && t->shape[2] % 2 == 1 &&
                        t->shape[2] <= MAX_KERNEL;
    const bool rest =
        columns == 0 ? t->axes == 1 : (t->axes == 2 || square) && fits(t->shape[1], columns);
    if (!rest || !fits(t->shape[0], rows))
        (void)FAULT(b, "the tensor %s is %s, which does not fit the layers around it", name,
                    sl_shape_text(b->pool, t->shape, t->axes));
    b->used[t - b->tensors->tensors] = true;
    return failed(b) ? NULL : t;
}

static const float *take_vector(sl_builder *b, const char *layer, const char *part, int size) {
    const sl_tensor *tensor = sl_take(b, layer, part, size, 0);
    return tensor ? tensor->values : NULL;
}

sl_linear sl_take_linear(sl_builder *b, const char *layer, int out, int in) {
    const sl_tensor *weight = sl_take(b, layer, "weight", out, in);
    if (!weight)
        return (sl_linear){0};
    if (weight->count != weight->shape[0] * weight->shape[1])
        (void)FAULT(b, "%s is not a linear layer", layer);
    out = (int)weight->shape[0];
    return (sl_linear){weight->values, take_vector(b, layer, "bias", out), (int)weight->shape[1],
                       out};
}

void sl_take_embedding(sl_builder *b, const char *first, const char *second) {
    sl_embedding *e = &b->graph.embedding;
    e->first = sl_take_linear(b, first, SL_NONE, SL_NONE);
    e->second = sl_take_linear(b, second, SL_NONE, e->first.out);
    e->time_scale = 1;
    if (e->first.in < 4)
        (void)FAULT(b, "%s takes %d sinusoids; 4 are the fewest", first, e->first.in);
}

sl_conv_layer sl_take_conv(sl_builder *b, const char *layer, int x) {
    sl_conv_layer conv = {.stride = 1, .scale = 1, .residual = SL_NONE, .residual_scale = 1};
    const sl_tensor *weight = sl_take(b, layer, "weight", SL_NONE, sl_shape_of(b, x).channels);
    if (weight) {
        conv.weights = weight->values;
        conv.out = (int)weight->shape[0];
        conv.kernel = weight->axes == 4 ? (int)weight->shape[2] : 1;
        conv.pad_before = conv.pad_after = conv.kernel / 2;
        conv.bias = take_vector(b, layer, "bias", conv.out);
    }
    return conv;
}

static bool same_size(sl_builder *b, sl_shape x, sl_shape y) {
    if (x.height != y.height || x.width != y.width || x.channels != y.channels)
        return FAULT(b, "two branches of the network do not meet: [%d, %d, %d] and [%d, %d, %d]",
                     x.channels, x.height, x.width, y.channels, y.height, y.width);
    return true;
}

static int add_bias(sl_builder *b, sl_conv_layer layer) {
    return add_vector(b, (sl_vector){layer.out, layer.bias, layer.scale, layer.timed, false});
}

int sl_add_conv(sl_builder *b, int x, sl_conv_layer layer) {
    sl_node node = node_on(b, SL_NODE_CONV, x);
    const int growth = layer.pad_before + layer.pad_after - layer.kernel;
    node.shape.height = (node.shape.height + growth) / layer.stride + 1;
    node.shape.width = (node.shape.width + growth) / layer.stride + 1;
    node.shape.channels = layer.out;
    node.in[1] = layer.residual;
    node.vector[0] = add_bias(b, layer);
    node.scale[0] = layer.scale;
    node.scale[1] = layer.residual_scale;
    node.weights = layer.weights;
    node.kernel = layer.kernel;
    node.stride = layer.stride;
    node.pad_before = layer.pad_before;
    node.pad_after = layer.pad_after;
    if (layer.residual != SL_NONE)
        same_size(b, node.shape, sl_shape_of(b, layer.residual));
    return add_node(b, node);
}

int sl_add_gated_conv(sl_builder *b, int x, sl_conv_layer layer, const float *gate) {
    sl_conv_layer bare = layer;
    bare.bias = NULL;
    bare.timed = (sl_linear){0};
    bare.residual = SL_NONE;
    sl_node node = node_on(b, SL_NODE_GATE, sl_add_conv(b, x, bare));
    bare.weights = gate;
    bare.scale = 1;
    node.in[1] = sl_add_conv(b, x, bare);
    node.vector[0] = add_bias(b, layer);
    const int y = add_node(b, node);
    return layer.residual == SL_NONE ? y : sl_add_sum(b, y, layer.residual, layer.residual_scale);
}

int sl_add_norm(sl_builder *b, int x, const char *layer, int groups, float epsilon, bool silu) {
    sl_node node = node_on(b, SL_NODE_NORM, x);
    const int channels = node.shape.channels;
    if (groups < 1 || channels % groups != 0)
        return FAULT(b, "the %d channels of %s do not divide into %d groups", channels, layer,
                     groups);
    for (int i = 0; i < 2; i++) {
        const float *values = take_vector(b, layer, i ? "bias" : "weight", channels);
        node.vector[i] =
            add_vector(b, (sl_vector){.size = channels, .constant = values, .scale = 1});
    }
    node.groups = groups;
    node.epsilon = epsilon;
    node.silu = silu;
    return add_node(b, node);
}

int sl_add_silu(sl_builder *b, int x) {
    sl_node node = node_on(b, SL_NODE_MODULATE, x);
    node.silu = true;
    return add_node(b, node);
}

int sl_add_modulation(sl_builder *b, int x, sl_linear gain, sl_linear shift, bool silu) {
    sl_node node = node_on(b, SL_NODE_MODULATE, x);
    node.vector[0] =
        add_vector(b, (sl_vector){.size = gain.out, .timed = gain, .exponential = true});
    node.vector[1] = add_vector(b, (sl_vector){.size = shift.out, .timed = shift});
    node.silu = silu;
    return add_node(b, node);
}

int sl_add_sum(sl_builder *b, int x, int y, float y_scale) {
    sl_node node = node_on(b, SL_NODE_ADD, x);
    node.in[1] = y;
    node.scale[1] = y_scale;
    same_size(b, node.shape, sl_shape_of(b, y));
    return add_node(b, node);
}

int sl_add_concat(sl_builder *b, int x, int y) {
    sl_node node = node_on(b, SL_NODE_CONCAT, x);
    sl_shape other = sl_shape_of(b, y);
    node.in[1] = y;
    other.channels = node.shape.channels += other.channels;
    same_size(b, node.shape, other);
    return add_node(b, node);
}

int sl_add_shuffle(sl_builder *b, int x, bool to_fine) {
    sl_node node = node_on(b, SL_NODE_SHUFFLE, x);
    const sl_shape s = node.shape;
    if (to_fine && s.channels % 4 != 0)
        return FAULT(b, "%d channels cannot be spread over 2 x 2 pixels", s.channels);
    node.shape = to_fine ? (sl_shape){1, 2 * s.height, 2 * s.width, s.channels / 4, s.type}
                         : (sl_shape){1, s.height / 2, s.width / 2, 4 * s.channels, s.type};
    return add_node(b, node);
}

int sl_add_attention(sl_builder *b, int qkv, int heads) {
    sl_node node = node_on(b, SL_NODE_ATTENTION, qkv);
    if (heads < 1 || node.shape.channels % (3 * heads) != 0)
        return FAULT(b, "attention over %d channels does not divide into %d heads",
                     node.shape.channels / 3, heads);
    node.shape.channels /= 3;
    node.groups = heads;
    return add_node(b, node);
}

int sl_add_resample(sl_builder *b, int x, sl_resample_mode mode, int height, int width) {
    sl_node node = node_on(b, SL_NODE_RESAMPLE, x);
    if (node.shape.height == height && node.shape.width == width)
        return x;
    node.shape.height = height;
    node.shape.width = width;
    node.mode = mode;
    return add_node(b, node);
}

/* A Fourier image is periodic, and wrapping keeps the noise in the margin like that inside. */
int sl_add_padding(sl_builder *b, int x, int multiple) {
    const sl_shape s = sl_shape_of(b, x);
    return sl_add_resample(b, x, SL_RESAMPLE_WRAP, (s.height + multiple - 1) / multiple * multiple,
                           (s.width + multiple - 1) / multiple * multiple);
}

int sl_add_crop(sl_builder *b, int x) {
    const sl_shape input = sl_shape_of(b, 0);
    return sl_add_resample(b, x, SL_RESAMPLE_WRAP, input.height, input.width);
}

int sl_push_skip(sl_builder *b, int x) {
    if (b->skip_count == SL_COUNT(b->skips))
        return FAULT(b, "the network has too many skip connections");
    b->skips[b->skip_count++] = x;
    return x;
}

int sl_pop_skip(sl_builder *b) {
    return b->skip_count ? b->skips[--b->skip_count]
                         : FAULT(b, "the decoder has more blocks than the encoder feeds");
}
