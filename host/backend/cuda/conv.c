/* Convolutions and their data gradient: cuDNN, with the bias and a residual where it can add
 * them, then our own kernel for the rest of the epilogue. */
#include "backend/cuda/memory.h"
#include "backend/cuda/plans.h"

#include <stdlib.h>

enum { IN, OUT };

struct sl_conv {
    sl_conv_shape shape;
    sl_conv_shape part; /* what one call to cuDNN takes */
    sl_backend *backend;
    void *weights;
    void *padded[2]; /* the input and the output with their extra zeros, where they have any */
    void *bias;      /* of a fused pass, in the tensors' type; made by its first run */
    bool has_bias;
    const sl_dnn_pass *passes[SL_DNN_KINDS];
    sl_dnn_binding bindings[SL_DNN_KINDS];
};

static sl_shape own_shape(const sl_conv *conv, int side) {
    return side == IN ? conv->shape.in : conv->shape.out;
}

static sl_shape padded_shape(const sl_conv *conv, int side) {
    sl_shape shape = side == IN ? conv->part.in : conv->part.out;
    shape.batch = conv->shape.in.batch;
    return shape;
}

static size_t padded_bytes(const sl_conv *conv, int side) {
    const size_t bytes = sl_shape_bytes(padded_shape(conv, side));
    return bytes == sl_shape_bytes(own_shape(conv, side)) ? 0 : bytes;
}

static size_t weight_bytes(const sl_conv_shape *s) {
    return sl_type_bytes(s->in.type) * s->out.channels * s->kernel * s->kernel * s->in.channels;
}

static size_t conv_bytes(sl_backend *backend, const sl_conv_shape *shape) {
    const sl_conv conv = {*shape, sl_dnn_shape(*shape)};
    return weight_bytes(&conv.part) + padded_bytes(&conv, IN) + padded_bytes(&conv, OUT);
}

static void conv_destroy(void *thing) {
    sl_conv *conv = thing;
    SL_ON_CARD_OF(conv->backend);
    sl_cuda_free(conv->backend, conv->weights); /* first, since it waits for the convolutions */
    sl_cuda_free(conv->backend, conv->bias);
    for (int side = IN; side <= OUT; side++)
        sl_cuda_free(conv->backend, conv->padded[side]);
    for (int kind = 0; kind < SL_DNN_KINDS; kind++)
        sl_dnn_unbind(&conv->bindings[kind]);
    free(conv);
}

/* The device rounds them and pads their channels. */
static void upload_weights(sl_backend *backend, const sl_conv *conv, const float *host) {
    const int taps = conv->shape.kernel * conv->shape.kernel;
    const sl_shape given = {1, conv->shape.out.channels, taps, conv->shape.in.channels,
                            conv->shape.in.type};
    const sl_shape wanted = {1, conv->part.out.channels, taps, conv->part.in.channels, given.type};
    const size_t bytes = sizeof(float) * sl_size(given);
    char *staged = given.type != SL_BF16 ? conv->weights
                                         : SL_DO(backend, allocate, bytes + sl_shape_bytes(given));
    if (staged)
        SL_DO(backend, upload, staged, host, bytes);
    if (!staged || given.type != SL_BF16)
        return;
    SL_DO(backend, combine, staged + bytes, sl_size(given), SL_SUM_AS(given.type, {1, staged}));
    SL_LAUNCH(backend, window, conv->weights, wanted, staged + bytes, given);
    SL_DO(backend, release, staged);
}

static void find_plan(sl_conv *conv, sl_dnn_kind kind) {
    if (conv->backend->error->status == SL_OK)
        conv->passes[kind] =
            sl_cuda_find_plan((sl_cuda *)conv->backend, &conv->part, kind, conv->weights);
}

static sl_conv *conv_create(sl_backend *backend, const sl_conv_shape *shape,
                            const float *host_weights) {
    sl_conv *conv = calloc(1, sizeof *conv);
    if (!conv) {
        sl_fail(backend->error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    *conv = (sl_conv){*shape, sl_dnn_shape(*shape), backend};
    conv->weights = SL_DO(backend, allocate, weight_bytes(&conv->part));
    if (conv->weights)
        upload_weights(backend, conv, host_weights);
    for (int side = IN; side <= OUT; side++)
        if (padded_bytes(conv, side))
            conv->padded[side] = SL_DO(backend, allocate, padded_bytes(conv, side));
    if (shape->residual != 0 && !conv->padded[OUT])
        find_plan(conv, SL_DNN_FUSED);
    if (conv->passes[SL_DNN_FUSED])
        conv->bias = SL_DO(backend, allocate, sl_type_bytes(shape->out.type) * shape->out.channels);
    else
        find_plan(conv, SL_DNN_FORWARD);
    if (shape->gradient)
        find_plan(conv, SL_DNN_BACKWARD);
    if (backend->error->status == SL_OK)
        return conv;
    conv_destroy(conv);
    return NULL;
}

static void execute(sl_backend *backend, sl_conv *conv, sl_dnn_kind kind, void *to,
                    const void *from, const char *residual) {
    SL_ON_CARD_OF(backend);
    const sl_cuda *cuda = (sl_cuda *)backend;
    const int source = kind == SL_DNN_BACKWARD ? OUT : IN, target = !source;
    char *sides[2];
    sides[source] = conv->padded[source] ? conv->padded[source] : (void *)from;
    sides[target] = conv->padded[target] ? conv->padded[target] : to;
    if (conv->padded[source])
        SL_LAUNCH(backend, window, sides[source], padded_shape(conv, source), from,
                  own_shape(conv, source));
    for (int n = 0; n < conv->shape.in.batch / conv->part.in.batch; n++) {
        void *const tensors[] = {
            [SL_DNN_X] = sides[IN] + n * sl_shape_bytes(conv->part.in),
            [SL_DNN_W] = conv->weights,
            [SL_DNN_Y] = sides[OUT] + n * sl_shape_bytes(conv->part.out),
            [SL_DNN_Z] = residual ? (void *)(residual + n * sl_shape_bytes(conv->part.out)) : NULL,
            [SL_DNN_BIAS] = conv->bias};
        SL_NOTE_SHAPE((size_t)conv->passes[kind]);
        sl_cuda_check_conv(backend, &conv->part,
                           sl_dnn_execute(conv->passes[kind], &conv->bindings[kind], cuda->cudnn,
                                          tensors, cuda->conv_workspace),
                           "run");
    }
    if (conv->padded[target])
        SL_LAUNCH(backend, window, to, own_shape(conv, target), sides[target],
                  padded_shape(conv, target));
}

/* Returns what is left of the epilogue. */
static sl_epilogue convolve(sl_backend *backend, sl_conv *conv, void *y, const void *x,
                            const sl_epilogue *e) {
    if (!conv->passes[SL_DNN_FUSED]) {
        execute(backend, conv, SL_DNN_FORWARD, y, x, NULL);
        return *e;
    }
    const sl_residual r = e->residuals[0];
    if (!conv->has_bias)
        SL_DO(backend, combine, conv->bias, conv->shape.out.channels,
              SL_SUM_AS(conv->shape.out.type, {1, e->bias}, {r.weight, r.bias}));
    conv->has_bias = true;
    execute(backend, conv, SL_DNN_FUSED, y, x, r.values);
    return (sl_epilogue){.statistics = e->statistics};
}

static void conv_forward(sl_backend *backend, sl_conv *conv, void *y, const void *x,
                         const sl_epilogue *e) {
    const sl_epilogue rest = convolve(backend, conv, y, x, e);
    SL_DO(backend, epilogue, y, conv->shape.out, &rest);
}

static void conv_modulate(sl_backend *backend, sl_conv *conv, void *to, void *y, const void *x,
                          const sl_epilogue *e, const sl_modulation *m) {
    const sl_epilogue rest = convolve(backend, conv, y, x, e);
    if (sl_epilogue_adds(&rest) && !rest.statistics) {
        SL_LAUNCH(backend, epilogue_modulate, to, y, &rest, m);
        return;
    }
    SL_DO(backend, epilogue, y, conv->shape.out, &rest);
    SL_DO(backend, modulate_forward, to, y, m);
}

static void conv_backward(sl_backend *backend, sl_conv *conv, void *dx, const void *dy) {
    execute(backend, conv, SL_DNN_BACKWARD, dx, dy, NULL);
}

void sl_cuda_fill_conv(sl_operations *table) {
    table->conv_create = conv_create;
    table->conv_bytes = conv_bytes;
    table->conv_destroy = conv_destroy;
    table->conv_forward = conv_forward;
    table->conv_modulate = conv_modulate;
    table->conv_backward = conv_backward;
}
