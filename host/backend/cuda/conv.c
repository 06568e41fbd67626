/* Convolutions and their data gradient: cuDNN, then our own kernel for the bias and residual. */
#include "backend/cuda/dnn.h"
#include "backend/cuda/internal.h"

#include <stdlib.h>

enum { FORWARD, BACKWARD };

struct sl_conv {
    sl_conv_shape shape;
    sl_conv_shape part; /* what one call to cuDNN takes */
    float *weights;
    float *padded; /* the input with its extra zeros, where the padding is uneven */
    sl_dnn_pass passes[2];
};

static sl_shape padded_shape(const sl_conv *conv) {
    sl_shape shape = conv->part.in;
    shape.batch = conv->shape.in.batch;
    return shape;
}

static void conv_destroy(void *thing) {
    sl_conv *conv = thing;
    cudaFree(conv->weights); /* first, since it waits for the convolutions */
    cudaFree(conv->padded);
    sl_dnn_destroy(&conv->passes[FORWARD]);
    sl_dnn_destroy(&conv->passes[BACKWARD]);
    free(conv);
}

static bool check(sl_backend *backend, const sl_conv *conv, cudnnStatus_t status,
                  const char *doing) {
    const sl_shape in = conv->part.in;
    if (status != CUDNN_STATUS_SUCCESS)
        sl_fail(backend->error, SL_DEVICE_FAILED,
                "cuDNN could not %s a %d x %d convolution from [%d, %d, %d, %d] to %d channels: %s",
                doing, conv->part.kernel, conv->part.kernel, in.batch, in.height, in.width,
                in.channels, conv->part.out.channels, cudnnGetErrorString(status));
    return status == CUDNN_STATUS_SUCCESS;
}

static bool prepare(sl_cuda *cuda, sl_conv *conv, int direction) {
    sl_dnn_pass *pass = &conv->passes[direction];
    if (!check(&cuda->base, conv, sl_dnn_describe(pass, cuda->cudnn, &conv->part, direction),
               "describe") ||
        !check(&cuda->base, conv, sl_dnn_plan(pass, cuda->cudnn, SL_CUDA_MOST_WORKSPACE), "plan"))
        return false;
    if (pass->workspace_bytes <= cuda->conv_workspace_bytes)
        return true;
    SL_DO(&cuda->base, release, cuda->conv_workspace);
    cuda->conv_workspace = SL_DO(&cuda->base, allocate, pass->workspace_bytes);
    cuda->conv_workspace_bytes = cuda->conv_workspace ? pass->workspace_bytes : 0;
    return cuda->conv_workspace != NULL;
}

static sl_conv *conv_create(sl_backend *backend, const sl_conv_shape *shape,
                            const float *host_weights) {
    sl_conv *conv = calloc(1, sizeof *conv);
    if (!conv) {
        sl_fail(backend->error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    const size_t bytes =
        sizeof(float) * shape->out.channels * shape->kernel * shape->kernel * shape->in.channels;
    *conv = (sl_conv){*shape, sl_dnn_shape(*shape), SL_DO(backend, allocate, bytes)};
    if (conv->weights)
        SL_DO(backend, upload, conv->weights, host_weights, bytes);
    if (shape->pad_after != shape->pad_before)
        conv->padded = SL_DO(backend, allocate, sizeof(float) * sl_size(padded_shape(conv)));
    if (backend->error->status == SL_OK && prepare((sl_cuda *)backend, conv, FORWARD) &&
        (!shape->gradient || prepare((sl_cuda *)backend, conv, BACKWARD)))
        return conv;
    conv_destroy(conv);
    return NULL;
}

static void execute(sl_backend *backend, sl_conv *conv, int direction, const float *in,
                    const float *out) {
    const sl_cuda *cuda = (sl_cuda *)backend;
    for (int n = 0; n < conv->shape.in.batch; n += conv->part.in.batch) {
        void *const tensors[] = {[SL_DNN_X] = (float *)in + n * sl_sample_size(conv->part.in),
                                 [SL_DNN_W] = conv->weights,
                                 [SL_DNN_Y] = (float *)out + n * sl_sample_size(conv->part.out)};
        check(backend, conv,
              sl_dnn_execute(&conv->passes[direction], cuda->cudnn, tensors, cuda->conv_workspace),
              "run");
    }
}

static void conv_forward(sl_backend *backend, sl_conv *conv, float *y, const float *x,
                         const float *bias, sl_term residual) {
    if (conv->padded)
        SL_LAUNCH(backend, window, conv->padded, padded_shape(conv), x, conv->shape.in);
    execute(backend, conv, FORWARD, conv->padded ? conv->padded : x, y);
    SL_LAUNCH(backend, add_bias, y, bias, residual, conv->shape.out);
}

static void conv_backward(sl_backend *backend, sl_conv *conv, float *dx, const float *dy) {
    execute(backend, conv, BACKWARD, conv->padded ? conv->padded : dx, dy);
    if (conv->padded)
        SL_LAUNCH(backend, window, dx, conv->shape.in, conv->padded, padded_shape(conv));
}

void sl_cuda_fill_conv(sl_operations *table) {
    table->conv_create = conv_create;
    table->conv_destroy = conv_destroy;
    table->conv_forward = conv_forward;
    table->conv_backward = conv_backward;
}
