/* cuDNN's backend API for one convolution, with or without a residual and a bias, or its data
 * gradient. The heuristics offer the engines that a caller must pass over before any that it may
 * take. */
#include "tests/emulation/emulator.h"
#include "tests/emulation/standins/convolution.h"
#include "tests/emulation/standins/descriptors.h"

#include <stdlib.h>
#include <string.h>

struct cudnnContext {
    cudaStream_t stream;
    int card;
};

typedef struct {
    cudnnBackendHeurMode_t mode;
    int channel_multiple; /* that it needs, in the input and the output; 0: its plan fails */
    int kept_bits;
    int note; /* or -1 */
    size_t workspace;
    bool fails_to_run;
    float saving; /* of the made-up time that events measure */
} engine;

static const engine ENGINES[] = {
    {CUDNN_HEUR_MODE_A, 1, 4, CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, 0},
    {CUDNN_HEUR_MODE_A, 1, 4, CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION, 0},
    {CUDNN_HEUR_MODE_A, 0, 23, -1, 0},
    {CUDNN_HEUR_MODE_A, 1, 23, -1, (size_t)100 << 30},
    {CUDNN_HEUR_MODE_A, 1, 23, -1, 256, true},
    {CUDNN_HEUR_MODE_A, 8, 10, CUDNN_NUMERICAL_NOTE_TENSOR_CORE, 512},
    {CUDNN_HEUR_MODE_A, 4, 23, -1, 4096},
    {CUDNN_HEUR_MODE_A, 4, 20, -1, 8192, .saving = 0.5f},
    {CUDNN_HEUR_MODE_FALLBACK, 1, 23, -1, 0},
};
enum { ENGINE_COUNT = sizeof ENGINES / sizeof ENGINES[0] };

size_t cudnnGetVersion(void) {
    return CUDNN_VERSION;
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
    return status == CUDNN_STATUS_NOT_SUPPORTED ? "not supported" : "bad parameter";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
    *handle = calloc(1, sizeof **handle);
    (*handle)->card = emulator_card();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
    emulator_require_card(handle->card, "cuDNN's handle");
    free(handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
    handle->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}

static bool read_tensor(dnn_tensor *t, const dnn_descriptor *d) {
    cudnnDataType_t type = CUDNN_DATA_DOUBLE;
    const bool read = dnn_get(d, CUDNN_ATTR_TENSOR_DATA_TYPE, 1, &type) &&
                      dnn_get(d, CUDNN_ATTR_TENSOR_DIMENSIONS, 4, t->sizes) &&
                      dnn_get(d, CUDNN_ATTR_TENSOR_STRIDES, 4, t->strides) &&
                      dnn_get(d, CUDNN_ATTR_TENSOR_UNIQUE_ID, 1, &t->id) &&
                      dnn_get(d, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 1, &t->alignment);
    dnn_get(d, CUDNN_ATTR_TENSOR_IS_VIRTUAL, 1, &t->is_virtual);
    t->bf16 = type == CUDNN_DATA_BFLOAT16;
    return read && (t->bf16 || type == CUDNN_DATA_FLOAT) && t->alignment % (t->bf16 ? 2 : 4) == 0;
}

static bool read_operation(dnn_convolution *c, const dnn_descriptor *d) {
    *c = (dnn_convolution){
        .backward = d->type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR};
#define EITHER(forward, backward_)                                                                 \
    (c->backward ? CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_##backward_                           \
                 : CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_##forward)
    const dnn_descriptor *geometry = dnn_pointer(d, EITHER(CONV_DESC, CONV_DESC));
    cudnnConvolutionMode_t mode = CUDNN_CONVOLUTION;
    cudnnDataType_t arithmetic = CUDNN_DATA_DOUBLE;
    const bool read = read_tensor(&c->x, dnn_pointer(d, EITHER(X, DX))) &&
                      read_tensor(&c->w, dnn_pointer(d, EITHER(W, W))) &&
                      read_tensor(&c->y, dnn_pointer(d, EITHER(Y, DY))) &&
                      dnn_get(d, EITHER(ALPHA, ALPHA), 1, &c->alpha) &&
                      dnn_get(d, EITHER(BETA, BETA), 1, &c->beta) &&
                      dnn_get(geometry, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, 1, &arithmetic) &&
                      dnn_get(geometry, CUDNN_ATTR_CONVOLUTION_CONV_MODE, 1, &mode) &&
                      dnn_get(geometry, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 2, c->before) &&
                      dnn_get(geometry, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 2, c->after) &&
                      dnn_get(geometry, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 2, c->strides) &&
                      dnn_get(geometry, CUDNN_ATTR_CONVOLUTION_DILATIONS, 2, c->dilations);
    c->flipped = mode == CUDNN_CONVOLUTION;
    return read && arithmetic == CUDNN_DATA_FLOAT && dnn_is_consistent(c);
}

/* y = x + weight * b, where x must be `y` so far, in float and not stored. */
static bool read_sum(dnn_tensor *y, float *weight, dnn_tensor *b, const dnn_descriptor *d) {
    dnn_tensor x = {0};
    cudnnPointwiseMode_t mode = CUDNN_POINTWISE_MUL;
    const int64_t id = y->id;
    *y = (dnn_tensor){0};
    return d->type == CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR &&
           dnn_get(dnn_pointer(d, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR),
                   CUDNN_ATTR_POINTWISE_MODE, 1, &mode) &&
           dnn_get(d, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 1, weight) &&
           read_tensor(&x, dnn_pointer(d, CUDNN_ATTR_OPERATION_POINTWISE_XDESC)) &&
           read_tensor(b, dnn_pointer(d, CUDNN_ATTR_OPERATION_POINTWISE_BDESC)) &&
           read_tensor(y, dnn_pointer(d, CUDNN_ATTR_OPERATION_POINTWISE_YDESC)) &&
           mode == CUDNN_POINTWISE_ADD && x.id == id && x.is_virtual && !x.bf16;
}

static bool read_graph(dnn_convolution *c, const dnn_descriptor *graph) {
    const dnn_descriptor *operations[3];
    float one = 0;
    if (dnn_get(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, 1, operations))
        return read_operation(c, operations[0]) && !c->y.is_virtual;
    if (!dnn_get(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, 3, operations) ||
        !read_operation(c, operations[0]) || !read_sum(&c->y, &c->residual, &c->z, operations[1]) ||
        !read_sum(&c->y, &one, &c->bias, operations[2]))
        return false;
    c->fused = true;
    const int64_t by_channel[] = {1, c->y.sizes[1], 1, 1};
    return one == 1 && !c->backward && !c->y.is_virtual && dnn_is_consistent(c) &&
           c->z.bf16 == c->x.bf16 && c->bias.bf16 == c->x.bf16 &&
           memcmp(c->z.strides, c->y.strides, sizeof c->y.strides) == 0 &&
           memcmp(c->bias.sizes, by_channel, sizeof by_channel) == 0;
}

static int64_t elements_of(const dnn_tensor *t) {
    int64_t last = 0;
    for (int axis = 0; axis < 4; axis++)
        last += (t->sizes[axis] - 1) * t->strides[axis];
    return last + 1;
}

static const dnn_descriptor *configuration_of(const dnn_descriptor *plan) {
    return dnn_pointer(plan, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
}

/* No engine is promised for uneven padding or for 2^31 elements. */
static bool can_plan(const dnn_descriptor *configuration) {
    emulator_forbid_in_capture("making a cuDNN plan");
    dnn_convolution c;
    const int multiple = ENGINES[configuration->engine].channel_multiple;
    return read_graph(&c, configuration->graph) && multiple && c.x.sizes[1] % multiple == 0 &&
           c.y.sizes[1] % multiple == 0 && c.before[0] == c.after[0] && c.before[1] == c.after[1] &&
           elements_of(&c.x) <= INT32_MAX && elements_of(&c.y) <= INT32_MAX;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    dnn_descriptor *d = (dnn_descriptor *)descriptor;
    const bool operation = d->type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR ||
                           d->type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR;
    if (d->finalized || !dnn_is_complete(d) ||
        (operation && !read_operation(&(dnn_convolution){0}, d)))
        return CUDNN_STATUS_BAD_PARAM;
    if (d->type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
        cudnnHandle_t handle = dnn_pointer(d, CUDNN_ATTR_EXECUTION_PLAN_HANDLE);
        emulator_require_card(handle->card, "a plan's handle");
        if (!can_plan(configuration_of(d)))
            return CUDNN_STATUS_NOT_SUPPORTED;
    }
    d->finalized = true;
    return CUDNN_STATUS_SUCCESS;
}

/* Descriptors are given out by filling ones that the caller has created. */
static void give(dnn_descriptor *to, cudnnBackendDescriptorType_t type, int number,
                 const dnn_descriptor *graph) {
    EMULATOR_REQUIRE(to && to->type == type && !to->finalized,
                     "cuDNN needs a new descriptor of the right type to fill");
    *to = (dnn_descriptor){.type = type, .finalized = true, .engine = number, graph};
}

static int64_t offer_engines(const dnn_descriptor *heuristics, int64_t wanted,
                             dnn_descriptor **to) {
    cudnnBackendHeurMode_t mode = CUDNN_HEUR_MODE_B;
    dnn_get(heuristics, CUDNN_ATTR_ENGINEHEUR_MODE, 1, &mode);
    const dnn_descriptor *graph = dnn_pointer(heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH);
    int64_t count = 0;
    for (int i = 0; i < ENGINE_COUNT; i++)
        if (ENGINES[i].mode == mode && count++ < wanted)
            give(to[count - 1], CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, i, graph);
    return wanted && wanted < count ? wanted : count;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements) {
    const dnn_descriptor *d = (dnn_descriptor *)descriptor;
#define ASKS(owner, name, type_)                                                                   \
    (d->type == CUDNN_BACKEND_##owner##_DESCRIPTOR && attributeName == CUDNN_ATTR_##name &&        \
     attributeType == CUDNN_TYPE_##type_)
    if (!d->finalized)
        return CUDNN_STATUS_NOT_INITIALIZED;
    *elementCount = 1;
    if (ASKS(ENGINEHEUR, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR)) {
        *elementCount = offer_engines(d, requestedElementCount, arrayOfElements);
    } else if (ASKS(ENGINECFG, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR)) {
        give(*(dnn_descriptor **)arrayOfElements, CUDNN_BACKEND_ENGINE_DESCRIPTOR, d->engine,
             d->graph);
    } else if (ASKS(ENGINE, ENGINE_NUMERICAL_NOTE, NUMERICAL_NOTE)) {
        *elementCount = ENGINES[d->engine].note >= 0;
        if (*elementCount && requestedElementCount)
            *(cudnnBackendNumericalNote_t *)arrayOfElements = ENGINES[d->engine].note;
    } else if (ASKS(EXECUTION_PLAN, EXECUTION_PLAN_WORKSPACE_SIZE, INT64)) {
        *(int64_t *)arrayOfElements = (int64_t)ENGINES[configuration_of(d)->engine].workspace;
    } else {
        return CUDNN_STATUS_BAD_PARAM;
    }
    return CUDNN_STATUS_SUCCESS;
}

static bool bind(dnn_tensor *t, const dnn_descriptor *pack, int count) {
    int64_t ids[DNN_MOST_VALUES];
    void *pointers[DNN_MOST_VALUES];
    if (!dnn_get(pack, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, count, ids) ||
        !dnn_get(pack, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, count, pointers))
        return false;
    for (int i = 0; i < count; i++)
        if (ids[i] == t->id)
            t->values = pointers[i];
    emulator_require_device(t->values, elements_of(t) * (t->bf16 ? 2 : 4), t->alignment,
                            "a cuDNN tensor");
    return true;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    emulator_require_card(handle->card, "cuDNN's handle");
    const dnn_descriptor *plan = (dnn_descriptor *)executionPlan;
    const dnn_descriptor *pack = (dnn_descriptor *)variantPack;
    dnn_convolution c;
    if (!plan->finalized || !pack->finalized || !read_graph(&c, configuration_of(plan)->graph))
        return CUDNN_STATUS_BAD_PARAM;
    dnn_tensor *const tensors[] = {&c.x, &c.w, &c.y, &c.z, &c.bias};
    int64_t elements = 0;
    for (int i = 0, count = c.fused ? 5 : 3; i < count; elements += elements_of(tensors[i++]))
        if (!bind(tensors[i], pack, count))
            return CUDNN_STATUS_BAD_PARAM;
    const engine *e = &ENGINES[configuration_of(plan)->engine];
    if (e->fails_to_run)
        return CUDNN_STATUS_EXECUTION_FAILED;
    c.kept_bits = e->kept_bits;
    c.workspace = dnn_pointer(pack, CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
    c.workspace_bytes = e->workspace;
    if (e->workspace)
        emulator_require_device(c.workspace, e->workspace, 16, "cuDNN's workspace");
    EMULATOR_REQUIRE(c.x.values != c.y.values, "cuDNN cannot convolve in place");
    /* Fusing pays, except for 96 channels. */
    emulator_pass_time(1 - e->saving + (!c.fused ? 0 : c.y.sizes[1] == 96 ? 0.25f : -0.25f));
    const int64_t products = elements_of(&c.y) * (elements_of(&c.w) / c.w.sizes[0]);
    emulator_charge((emulator_cost){(c.x.bf16 ? 2 : 4) * (double)elements, 2 * (double)products});
    emulator_enqueue(handle->stream,
                     (emulator_work){dnn_convolve, &c, sizeof c, {(size_t)executionPlan}});
    return CUDNN_STATUS_SUCCESS;
}
