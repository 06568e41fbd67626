#include "prior/denoiser.h"

#include "prior/attention.h"
#include "prior/plan.h"
#include "prior/resampling.h"
#include "prior/vectors.h"

/* What a node needs on the device. */
typedef struct {
    sl_conv *conv;
    sl_resampling forward, backward;
} prepared;

struct sl_denoiser {
    sl_backend *backend;
    const sl_graph *graph;
    sl_plan plan;
    char *arena;
    prepared *nodes;
    sl_vector_table vectors;
};

static size_t weight_count(const sl_graph *graph, const sl_node *node) {
    if (node->kind != SL_NODE_CONV)
        return 0;
    return (size_t)node->shape.channels * graph->nodes[node->in[0]].shape.channels * node->kernel *
           node->kernel;
}

sl_status sl_denoiser_bytes(sl_error *error, const sl_graph *graph, int batch, bool gradient,
                            size_t *bytes) {
    SL_SCOPED_POOL(pool, error);
    sl_plan plan;
    SL_TRY(sl_plan_graph(&pool, graph, batch, gradient, &plan));
    *bytes = plan.bytes;
    for (int i = 0; i < graph->node_count; i++) /* each pass may keep them in its own order */
        *bytes += weight_count(graph, &graph->nodes[i]) * sizeof(float) * (gradient ? 2 : 1);
    return SL_OK;
}

static sl_shape shape_of(const sl_denoiser *d, int node) {
    return sl_node_shape(d->graph, node, d->plan.batch);
}

static sl_status prepare_conv(sl_pool *pool, sl_denoiser *d, int index, bool gradient) {
    SL_SCOPED_POOL(host, pool->error);
    const sl_node *node = &d->graph->nodes[index];
    sl_conv_shape shape = sl_node_conv(d->graph, index, d->plan.batch);
    shape.gradient = gradient;
    float *weights = SL_NEW(&host, float, weight_count(d->graph, node));
    SL_TRY(pool->error->status);
    const size_t in = shape.in.channels, taps = (size_t)node->kernel * node->kernel;
#pragma omp parallel for
    for (size_t o = 0; o < (size_t)shape.out.channels; o++)
        for (size_t t = 0; t < taps; t++)
            for (size_t i = 0; i < in; i++)
                weights[(o * taps + t) * in + i] =
                    node->scale[0] * node->weights[(o * in + i) * taps + t];
    d->nodes[index].conv = SL_DO(d->backend, conv_create, &shape, weights);
    SL_TRY(pool->error->status);
    sl_own(pool, d->backend->operations->conv_destroy, d->nodes[index].conv);
    return pool->error->status;
}

static sl_status prepare(sl_pool *pool, sl_denoiser *d, int index, bool gradient) {
    const sl_node *node = &d->graph->nodes[index];
    if (node->kind == SL_NODE_CONV)
        return prepare_conv(pool, d, index, gradient);
    for (int back = 0; node->kind == SL_NODE_RESAMPLE && back <= gradient; back++)
        SL_TRY(sl_resampling_create(pool, d->backend, node->mode, shape_of(d, node->in[0]),
                                    shape_of(d, index), back,
                                    back ? &d->nodes[index].backward : &d->nodes[index].forward));
    return SL_OK;
}

sl_status sl_denoiser_create(sl_pool *pool, sl_backend *backend, const sl_graph *graph, int batch,
                             bool gradient, const sl_level *levels, int level_count,
                             sl_denoiser **denoiser) {
    sl_denoiser *d = SL_NEW(pool, sl_denoiser, 1);
    SL_TRY(pool->error->status);
    *d = (sl_denoiser){
        .backend = backend, .graph = graph, .nodes = SL_NEW(pool, prepared, graph->node_count)};
    SL_TRY(sl_plan_graph(pool, graph, batch, gradient, &d->plan));
    d->arena = sl_device_alloc(pool, backend, d->plan.bytes, 1);
    SL_TRY(sl_vector_table_create(pool, backend, graph, levels, level_count, &d->vectors));
    for (int i = 0; i < graph->node_count; i++)
        SL_TRY(prepare(pool, d, i, gradient));
    *denoiser = d;
    return SL_OK;
}

static float *buffer(const sl_denoiser *d, int index) {
    return index == SL_NONE ? NULL : (float *)(d->arena + d->plan.buffers[index].offset);
}

/* A step's operands, as the backend takes them. */
typedef struct {
    const sl_node *node;
    const prepared *ready;
    sl_shape shape, in_shape;
    const float *x, *other, *first_vector;
    sl_norm norm;
    sl_modulation modulation;
    size_t pixels, left, right; /* of a concatenation: rows, and the channels of each input */
} operands;

static operands operands_of(const sl_denoiser *d, const sl_step *step) {
    const sl_node *node = &d->graph->nodes[step->node];
    const sl_shape shape = shape_of(d, step->node), in = shape_of(d, node->in[0]);
    const float *gain = sl_vector_at(&d->vectors, node->vector[0]);
    const float *shift = sl_vector_at(&d->vectors, node->vector[1]);
    return (operands){.node = node,
                      .ready = &d->nodes[step->node],
                      .shape = shape,
                      .in_shape = in,
                      .x = buffer(d, node->in[0]),
                      .other = buffer(d, node->in[1]),
                      .first_vector = gain,
                      .norm = {shape, node->groups, node->epsilon, node->silu, gain, shift,
                               buffer(d, step->kept), buffer(d, step->scratch)},
                      .modulation = {shape, gain, shift, node->silu},
                      .pixels = shape.batch * sl_pixels(shape),
                      .left = in.channels,
                      .right = shape.channels - in.channels};
}

static void run_forward(const sl_denoiser *d, const sl_step *step) {
    sl_backend *be = d->backend;
    const operands o = operands_of(d, step);
    const bool to_fine = o.shape.height > o.in_shape.height;
    const sl_term second = {o.node->scale[1], o.other};
    float *y = buffer(d, step->node);
    switch (o.node->kind) {
    case SL_NODE_CONV:
        SL_DO(be, conv_forward, o.ready->conv, y, o.x, o.first_vector, second);
        break;
    case SL_NODE_NORM:
        SL_DO(be, norm_forward, y, o.x, &o.norm);
        break;
    case SL_NODE_MODULATE:
        SL_DO(be, modulate_forward, y, o.x, &o.modulation);
        break;
    case SL_NODE_GATE:
        SL_DO(be, gate_forward, y, o.x, o.other, o.first_vector, o.shape);
        break;
    case SL_NODE_ADD:
        SL_DO(be, combine, y, sl_size(o.shape), SL_SUM({o.node->scale[0], o.x}, second));
        break;
    case SL_NODE_CONCAT:
        SL_DO(be, copy_rows, y, o.shape.channels, o.x, o.left, o.pixels, o.left);
        SL_DO(be, copy_rows, y + o.left, o.shape.channels, o.other, o.right, o.pixels, o.right);
        break;
    case SL_NODE_RESAMPLE:
        SL_DO(be, resample, y, o.x, &o.ready->forward);
        break;
    case SL_NODE_SHUFFLE:
        SL_DO(be, shuffle, y, o.x, to_fine ? o.shape : o.in_shape, to_fine);
        break;
    case SL_NODE_ATTENTION:
        sl_attention_forward(be, y, buffer(d, step->kept), o.x, o.shape, o.node->groups);
        break;
    case SL_NODE_INPUT:
        break;
    }
}

static void run_backward(const sl_denoiser *d, const sl_step *step) {
    sl_backend *be = d->backend;
    const operands o = operands_of(d, step);
    const bool to_fine = o.shape.height < o.in_shape.height;
    const float *dy = buffer(d, step->from[0].buffer);
    float *dx = buffer(d, step->to[0]), *dother = buffer(d, step->to[1]);
    switch (o.node->kind) {
    case SL_NODE_CONV:
        SL_DO(be, conv_backward, o.ready->conv, dx, dy);
        break;
    case SL_NODE_NORM:
        SL_DO(be, norm_backward, dx, dy, o.x, &o.norm);
        break;
    case SL_NODE_MODULATE:
        SL_DO(be, modulate_backward, dx, dy, o.x, &o.modulation);
        break;
    case SL_NODE_GATE:
        SL_DO(be, gate_backward, dx, dother, dy, o.x, o.other, o.shape);
        break;
    case SL_NODE_CONCAT:
        SL_DO(be, copy_rows, dx, o.left, dy, o.shape.channels, o.pixels, o.left);
        SL_DO(be, copy_rows, dother, o.right, dy + o.left, o.shape.channels, o.pixels, o.right);
        break;
    case SL_NODE_RESAMPLE:
        SL_DO(be, resample, dx, dy, &o.ready->backward);
        break;
    case SL_NODE_SHUFFLE:
        SL_DO(be, shuffle, dx, dy, to_fine ? o.in_shape : o.shape, to_fine);
        break;
    case SL_NODE_ATTENTION:
        sl_attention_backward(be, dx, buffer(d, step->scratch), dy, buffer(d, step->kept), o.x,
                              o.shape, o.node->groups);
        break;
    case SL_NODE_ADD:
    case SL_NODE_INPUT:
        break;
    }
}

static sl_term term_of(const sl_denoiser *d, sl_scaled scaled) {
    return (sl_term){scaled.weight, buffer(d, scaled.buffer)};
}

void sl_denoiser_select(const sl_denoiser *d, int level) {
    sl_vector_table_select(&d->vectors, d->backend, level);
}

void sl_denoise(const sl_denoiser *d, float *denoised, const float *x) {
    const float *factors = d->vectors.values;
    const size_t size = sl_size(shape_of(d, 0));
    SL_DO(d->backend, begin_range, "denoise");
    SL_DO(d->backend, combine, buffer(d, 0), size, SL_SUM_BY(factors + SL_FACTORS_IN, {1, x}));
    for (int i = 1; i < d->plan.forward_steps; i++)
        run_forward(d, &d->plan.steps[i]);
    SL_DO(d->backend, combine, denoised, size,
          SL_SUM_BY(factors + SL_FACTORS_OUT, {1, x}, {1, buffer(d, d->graph->node_count - 1)}));
    SL_DO(d->backend, end_range);
}

void sl_denoise_gradient(const sl_denoiser *d, float *gradient, const float *v) {
    const size_t size = sl_size(shape_of(d, 0));
    SL_DO(d->backend, begin_range, "gradient");
    SL_DO(d->backend, combine, buffer(d, d->plan.cotangent), size, SL_SUM({1, v}));
    for (int i = d->plan.forward_steps; i < d->plan.step_count; i++) {
        const sl_step *step = &d->plan.steps[i];
        if (step->kind == SL_STEP_BACKWARD)
            run_backward(d, step);
        else
            SL_DO(d->backend, combine, buffer(d, step->to[0]), sl_size(shape_of(d, step->node)),
                  SL_SUM(term_of(d, step->from[0]), term_of(d, step->from[1])));
    }
    SL_DO(d->backend, combine, gradient, size,
          SL_SUM_BY(d->vectors.values + SL_FACTORS_GRADIENT, {1, v}, term_of(d, d->plan.gradient)));
    SL_DO(d->backend, end_range);
}
