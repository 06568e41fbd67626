#include "backend/cuda/plans.h"

#include "backend/cuda/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct sl_cuda_plan {
    struct sl_cuda_plan *next;
    sl_conv_shape shape;
    bool backward;
    sl_dnn_pass pass;
} sl_cuda_plan;

bool sl_cuda_check_conv(sl_backend *backend, const sl_conv_shape *s, cudnnStatus_t status,
                        const char *doing) {
    ((sl_cuda *)backend)->is_busy = true;
    if (status != CUDNN_STATUS_SUCCESS)
        sl_fail(backend->error, SL_DEVICE_FAILED,
                "cuDNN could not %s a %d x %d convolution from [%d, %d, %d, %d] to %d channels: %s",
                doing, s->kernel, s->kernel, s->in.batch, s->in.height, s->in.width, s->in.channels,
                s->out.channels, cudnnGetErrorString(status));
    return status == CUDNN_STATUS_SUCCESS;
}

static bool reserve_workspace(sl_cuda *cuda, size_t bytes) {
    if (bytes <= cuda->conv_workspace_bytes)
        return true;
    sl_cuda_free(&cuda->base, cuda->conv_workspace);
    cuda->conv_workspace = SL_DO(&cuda->base, allocate, bytes);
    cuda->conv_workspace_bytes = cuda->conv_workspace ? bytes : 0;
    return cuda->conv_workspace != NULL;
}

typedef struct {
    sl_cuda *cuda;
    void *tensors[SL_DNN_TENSORS];
} trial;

/* A lack of memory, or a fault that the card reports, fails the whole plan. Only an engine that
 * refuses to start is passed over, as it will be in every run. */
static cudnnStatus_t run_once(const sl_dnn_pass *pass, void *user) {
    const trial *t = user;
    sl_cuda *cuda = t->cuda;
    sl_dnn_binding binding = {0};
    if (cuda->base.error->status != SL_OK || !reserve_workspace(cuda, pass->workspace_bytes))
        return CUDNN_STATUS_EXECUTION_FAILED;
    const cudnnStatus_t status =
        sl_dnn_execute(pass, &binding, cuda->cudnn, t->tensors, cuda->conv_workspace);
    if (status != CUDNN_STATUS_SUCCESS)
        cudaGetLastError(); /* or the next engine would take it for its own */
    cuda->is_busy = true;
    SL_DO(&cuda->base, wait);
    sl_dnn_unbind(&binding);
    return status;
}

static void *zeros(sl_backend *backend, sl_shape shape) {
    void *values = SL_DO(backend, allocate, sl_shape_bytes(shape));
    if (values)
        SL_DO(backend, combine, values, sl_size(shape), (sl_sum){.type = shape.type});
    return values;
}

/* The trial's tensors fit where the network's arena will be, which holds them both. */
static bool make_plan(sl_cuda *cuda, sl_cuda_plan *plan, void *weights) {
    sl_backend *backend = &cuda->base;
    const sl_conv_shape *shape = &plan->shape;
    if (!sl_cuda_check_conv(backend, shape,
                            sl_dnn_describe(&plan->pass, cuda->cudnn, shape, plan->backward),
                            "describe"))
        return false;
    trial t = {cuda, {zeros(backend, shape->in), weights, zeros(backend, shape->out)}};
    const sl_dnn_target target = {cuda->cudnn, NULL, cuda->most_workspace, run_once, &t};
    sl_cuda_check_conv(backend, shape, sl_dnn_plan(&plan->pass, &target), "plan");
    sl_cuda_free(backend, t.tensors[SL_DNN_X]);
    sl_cuda_free(backend, t.tensors[SL_DNN_Y]);
    return backend->error->status == SL_OK;
}

const sl_dnn_pass *sl_cuda_find_plan(sl_cuda *cuda, const sl_conv_shape *shape, bool backward,
                                     void *weights) {
    SL_ON_CARD(cuda->ordinal);
    for (sl_cuda_plan *plan = cuda->plans; plan; plan = plan->next)
        if (plan->backward == backward &&
            memcmp(&plan->shape, shape, offsetof(sl_conv_shape, gradient)) == 0)
            return reserve_workspace(cuda, plan->pass.workspace_bytes) ? &plan->pass : NULL;
    sl_cuda_plan *plan = malloc(sizeof *plan);
    if (!plan) {
        sl_fail(cuda->base.error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    *plan = (sl_cuda_plan){cuda->plans, *shape, backward};
    if (make_plan(cuda, plan, weights))
        return &(cuda->plans = plan)->pass;
    sl_dnn_destroy(&plan->pass);
    free(plan);
    return NULL;
}

void sl_cuda_forget_plans(sl_cuda *cuda) {
    while (cuda->plans) {
        sl_cuda_plan *plan = cuda->plans;
        cuda->plans = plan->next;
        sl_dnn_destroy(&plan->pass);
        free(plan);
    }
}
