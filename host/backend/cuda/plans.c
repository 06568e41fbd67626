#include "backend/cuda/plans.h"

#include "backend/cuda/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TIMED_ENGINES = 4, TIMED_RUNS = 3, UNFUSED = -1 };

typedef struct sl_cuda_plan {
    struct sl_cuda_plan *next;
    sl_conv_shape shape;
    sl_dnn_kind kind;
    sl_dnn_pass pass; /* without a plan, if it is a fusion that is left out */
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
    const sl_conv_shape *shape;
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

/* Plans the first engine from that rank on which passes its trial. A fusion that is only a last
 * resort is worse than none. */
static cudnnStatus_t plan_from(trial *t, sl_dnn_kind kind, int rank, sl_dnn_pass *pass) {
    const sl_dnn_target target = {t->cuda->cudnn, NULL, t->cuda->most_workspace, run_once, t, rank};
    cudnnStatus_t status = sl_dnn_describe(pass, t->cuda->cudnn, t->shape, kind);
    status = status ? status : sl_dnn_plan(pass, &target);
    if (!status && kind == SL_DNN_FUSED && pass->is_last_resort)
        status = CUDNN_STATUS_NOT_SUPPORTED;
    if (status)
        sl_dnn_destroy(pass);
    return status;
}

/* Of a few runs of a pass, or with NULL of copying z to y. Infinite on failure. */
static float milliseconds_of(const trial *t, const sl_dnn_pass *pass) {
    sl_cuda *cuda = t->cuda;
    sl_backend *backend = &cuda->base;
    const sl_shape out = t->shape->out;
    sl_dnn_binding binding = {0};
    cudaEvent_t marks[2] = {NULL};
    float milliseconds = INFINITY;
    for (int i = 0; i < 2 && sl_cuda_check(backend, cudaEventCreate(&marks[i]), "timing"); i++) {
        for (int run = 0; run < i * TIMED_RUNS && pass; run++)
            sl_cuda_check_conv(
                backend, t->shape,
                sl_dnn_execute(pass, &binding, cuda->cudnn, t->tensors, cuda->conv_workspace),
                "run");
        for (int run = 0; run < i * TIMED_RUNS && !pass; run++)
            SL_DO(backend, combine, t->tensors[SL_DNN_Y], sl_size(out),
                  SL_SUM_AS(out.type, {1, t->tensors[SL_DNN_Z], out.type}));
        sl_cuda_check(backend, cudaEventRecord(marks[i], cuda->stream), "timing");
    }
    SL_DO(backend, wait);
    if (backend->error->status == SL_OK)
        sl_cuda_check(backend, cudaEventElapsedTime(&milliseconds, marks[0], marks[1]), "timing");
    for (int i = 0; i < 2 && marks[i]; i++)
        cudaEventDestroy(marks[i]);
    sl_dnn_unbind(&binding);
    return milliseconds;
}

/* The rank of the first few engines' fastest, if it beats `least`, which it then lowers. */
static int fastest_rank(trial *t, sl_dnn_kind kind, float *least) {
    int best = UNFUSED;
    for (int timed = 0, rank = 0; timed < TIMED_ENGINES; timed++) {
        sl_dnn_pass pass = {0};
        if (plan_from(t, kind, rank, &pass))
            break;
        const float milliseconds = milliseconds_of(t, &pass);
        best = milliseconds < *least ? pass.rank : best;
        *least = fminf(*least, milliseconds);
        rank = pass.rank + 1;
        sl_dnn_destroy(&pass);
    }
    return best;
}

/* A fusion saves the epilogue about one tensor's traffic, which is half a copy's. */
static int timed_rank(trial *t, sl_dnn_kind kind) {
    sl_backend *backend = &t->cuda->base;
    const sl_conv_shape *s = t->shape;
    char layer[160];
    int rank = 0;
    snprintf(layer, sizeof layer,
             "pass %d, type %d, [%d, %d, %d, %d] to %d, kernel %d, stride %d, padding %d, cap %zu",
             kind, s->in.type, s->in.batch, s->in.height, s->in.width, s->in.channels,
             s->out.channels, s->kernel, s->stride, s->pad_before, t->cuda->most_workspace);
    if (backend->recall_engine(backend, layer, &rank))
        return rank;
    float least = INFINITY;
    if (kind == SL_DNN_FUSED) {
        fastest_rank(t, SL_DNN_FORWARD, &least);
        least += milliseconds_of(t, NULL) / 2;
    }
    rank = fastest_rank(t, kind, &least);
    if (backend->error->status == SL_OK)
        backend->remember_engine(backend, layer, rank);
    return rank;
}

/* The trial's tensors fit where the network's arena will be, which holds them all. */
static bool make_plan(sl_cuda *cuda, sl_cuda_plan *plan, void *weights) {
    sl_backend *backend = &cuda->base;
    const sl_conv_shape *s = &plan->shape;
    const bool fused = plan->kind == SL_DNN_FUSED;
    trial t = {cuda, s, {zeros(backend, s->in), weights, zeros(backend, s->out)}};
    if (fused) {
        t.tensors[SL_DNN_Z] = zeros(backend, s->out);
        t.tensors[SL_DNN_BIAS] = zeros(backend, (sl_shape){1, 1, 1, s->out.channels, s->out.type});
    }
    const int rank = backend->recall_engine ? timed_rank(&t, plan->kind) : 0;
    if (!fused)
        sl_cuda_check_conv(backend, s, plan_from(&t, plan->kind, rank, &plan->pass), "plan");
    else if (rank != UNFUSED)
        plan_from(&t, plan->kind, rank, &plan->pass);
    for (int i = 0; i < SL_DNN_TENSORS; i++)
        sl_cuda_free(backend, i == SL_DNN_W ? NULL : t.tensors[i]);
    return backend->error->status == SL_OK;
}

static const sl_dnn_pass *ready_pass(sl_cuda *cuda, const sl_cuda_plan *plan) {
    return plan->pass.plan && reserve_workspace(cuda, plan->pass.workspace_bytes) ? &plan->pass
                                                                                  : NULL;
}

const sl_dnn_pass *sl_cuda_find_plan(sl_cuda *cuda, const sl_conv_shape *shape, sl_dnn_kind kind,
                                     void *weights) {
    SL_ON_CARD(cuda->ordinal);
    for (const sl_cuda_plan *plan = cuda->plans; plan; plan = plan->next)
        if (plan->kind == kind &&
            (kind != SL_DNN_FUSED || plan->shape.residual == shape->residual) &&
            memcmp(&plan->shape, shape, offsetof(sl_conv_shape, gradient)) == 0)
            return ready_pass(cuda, plan);
    sl_cuda_plan *plan = malloc(sizeof *plan);
    if (!plan) {
        sl_fail(cuda->base.error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    *plan = (sl_cuda_plan){cuda->plans, *shape, kind};
    if (make_plan(cuda, plan, weights))
        return ready_pass(cuda, cuda->plans = plan);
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
