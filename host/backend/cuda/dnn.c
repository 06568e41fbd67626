#include "backend/cuda/dnn.h"

#include <string.h>

typedef cudnnBackendDescriptor_t descriptor;

enum { MOST_ENGINES = 128 };

/* cuDNN 9.8 added planning from a card's properties. */
#if CUDNN_VERSION >= 90800
#define PROPERTIES_FOR(owner, target)                                                              \
    {                                                                                              \
        CUDNN_ATTR_##owner##_DEVICEPROP, CUDNN_TYPE_BACKEND_DESCRIPTOR,                            \
            (target)->properties != NULL, &(target)->properties                                    \
    }
#else
#define PROPERTIES_FOR(owner, target)                                                              \
    { .count = 0 }
#endif

static const int64_t IDS[SL_DNN_TENSORS] = {'x', 'w', 'y', 'z', 'b'};

typedef struct {
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *values;
} attribute;

#define DNN_TRY(call)                                                                              \
    do {                                                                                           \
        const cudnnStatus_t tried_ = (call);                                                       \
        if (tried_ != CUDNN_STATUS_SUCCESS)                                                        \
            return tried_;                                                                         \
    } while (0)

static void forget(descriptor *d) {
    if (*d)
        cudnnBackendDestroyDescriptor(*d);
    *d = NULL;
}

/* Creates, fills and finalizes a descriptor, which is NULL on failure. An attribute with a count of
 * 0 is left out. */
static cudnnStatus_t make(descriptor *made, cudnnBackendDescriptorType_t type,
                          const attribute *attributes, int count) {
    DNN_TRY(cudnnBackendCreateDescriptor(type, made));
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    for (const attribute *a = attributes; a < attributes + count && !status; a++)
        if (a->count)
            status = cudnnBackendSetAttribute(*made, a->name, a->type, a->count, a->values);
    if (!status)
        status = cudnnBackendFinalize(*made);
    if (status)
        forget(made);
    return status;
}

sl_conv_shape sl_dnn_shape(sl_conv_shape shape) {
    shape.in.height += shape.pad_after - shape.pad_before;
    shape.in.width += shape.pad_after - shape.pad_before;
    shape.pad_after = shape.pad_before;
    if (shape.in.type == SL_BF16) {
        shape.in.channels = (shape.in.channels + 7) / 8 * 8;
        shape.out.channels = (shape.out.channels + 7) / 8 * 8;
    }
    const size_t largest = SL_MAX(sl_sample_size(shape.in), sl_sample_size(shape.out));
    int batch = shape.in.batch;
    while (batch > 1 && (shape.in.batch % batch != 0 || batch * largest > INT32_MAX))
        batch--;
    shape.in.batch = shape.out.batch = batch;
    return shape;
}

/* Sizes are listed as N, C, H, W, and the strides say NHWC; a filter's N is its outputs. The parts
 * of a split batch follow one another, so their size bounds their alignment. */
static cudnnStatus_t describe_tensor(sl_dnn_pass *pass, sl_shape s, int64_t id, bool is_virtual) {
    const cudnnDataType_t type =
        pass->type == SL_BF16 && !is_virtual ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
    const int64_t sizes[] = {s.batch, s.channels, s.height, s.width};
    const int64_t strides[] = {(int64_t)sl_sample_size(s), 1, (int64_t)s.width * s.channels,
                               s.channels};
    const int64_t alignment = sl_size(s) % 4 == 0 ? 16 : 4;
    const attribute attributes[] = {
        {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
        {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, sizes},
        {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 4, strides},
        {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &id},
        {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual, &is_virtual},
        {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &alignment}};
    return make(&pass->held[pass->held_count++], CUDNN_BACKEND_TENSOR_DESCRIPTOR, attributes,
                SL_COUNT(attributes));
}

static cudnnStatus_t describe_convolution(sl_dnn_pass *pass, const sl_conv_shape *shape) {
    const cudnnDataType_t type = CUDNN_DATA_FLOAT;
    const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
    const int64_t dimensions = 2, dilations[] = {1, 1}, strides[] = {shape->stride, shape->stride};
    const int64_t padding[] = {shape->pad_before, shape->pad_before};
    const attribute attributes[] = {
        {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type},
        {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode},
        {CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, 1, &dimensions},
        {CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, 2, padding},
        {CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, 2, padding},
        {CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, 2, dilations},
        {CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, 2, strides}};
    return make(&pass->held[pass->held_count++], CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, attributes,
                SL_COUNT(attributes));
}

static descriptor newest(const sl_dnn_pass *pass) {
    return pass->held[pass->held_count - 1];
}

/* Of the newest convolution. */
static cudnnStatus_t describe_operation(sl_dnn_pass *pass, descriptor y, bool backward) {
    const descriptor parts[] = {pass->held[SL_DNN_X], pass->held[SL_DNN_W], y, newest(pass)};
    /* In the order of the parts, then alpha and beta. */
    static const cudnnBackendAttributeName_t NAMES[2][6] = {
        {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
         CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
        {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
         CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
         CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
         CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
         CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA}};
    const float alpha = 1, beta = 0;
    attribute attributes[6] = {[4] = {NAMES[backward][4], CUDNN_TYPE_FLOAT, 1, &alpha},
                               [5] = {NAMES[backward][5], CUDNN_TYPE_FLOAT, 1, &beta}};
    for (int i = 0; i < 4; i++)
        attributes[i] =
            (attribute){NAMES[backward][i], CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &parts[i]};
    return make(&pass->held[pass->held_count++],
                backward ? CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR
                         : CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                attributes, SL_COUNT(attributes));
}

/* y = x + weight * b. */
static cudnnStatus_t describe_sum(sl_dnn_pass *pass, descriptor y, descriptor x, float weight,
                                  descriptor b) {
    const cudnnPointwiseMode_t mode = CUDNN_POINTWISE_ADD;
    const cudnnDataType_t type = CUDNN_DATA_FLOAT;
    const attribute arithmetic[] = {
        {CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode},
        {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, 1, &type}};
    DNN_TRY(make(&pass->held[pass->held_count++], CUDNN_BACKEND_POINTWISE_DESCRIPTOR, arithmetic,
                 SL_COUNT(arithmetic)));
    descriptor sum = newest(pass);
    const attribute attributes[] = {
        {CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &sum},
        {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &x},
        {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &b},
        {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &y},
        {CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, 1, &weight}};
    return make(&pass->held[pass->held_count++], CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
                attributes, SL_COUNT(attributes));
}

cudnnStatus_t sl_dnn_describe(sl_dnn_pass *pass, cudnnHandle_t handle, const sl_conv_shape *shape,
                              sl_dnn_kind kind) {
    const bool fused = kind == SL_DNN_FUSED;
    const sl_shape tensors[] = {
        shape->in,
        {shape->out.channels, shape->kernel, shape->kernel, shape->in.channels},
        shape->out,
        shape->out,
        {1, 1, 1, shape->out.channels}};
    const descriptor *held = pass->held, *between = held + SL_DNN_TENSORS;
    descriptor operations[3];
    pass->type = shape->in.type;
    pass->tensor_count = fused ? SL_DNN_TENSORS : SL_DNN_Z;
    for (int i = 0; i < pass->tensor_count; i++)
        DNN_TRY(describe_tensor(pass, tensors[i], IDS[i], false));
    for (int i = 0; fused && i < 2; i++)
        DNN_TRY(describe_tensor(pass, shape->out, i, true));
    DNN_TRY(describe_convolution(pass, shape));
    DNN_TRY(describe_operation(pass, fused ? between[0] : held[SL_DNN_Y], kind == SL_DNN_BACKWARD));
    operations[0] = newest(pass);
    if (fused) {
        DNN_TRY(describe_sum(pass, between[1], between[0], shape->residual, held[SL_DNN_Z]));
        operations[1] = newest(pass);
        DNN_TRY(describe_sum(pass, held[SL_DNN_Y], between[1], 1, held[SL_DNN_BIAS]));
        operations[2] = newest(pass);
    }
    const attribute attributes[] = {
        {CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, fused ? 3 : 1, operations},
        {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle != NULL, &handle}};
    return make(&pass->held[pass->held_count++], CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR,
                attributes, SL_COUNT(attributes));
}

/* Tensor cores round floats to TF32, and large Winograd tiles lose digits.
 * An engine whose notes cannot be read is not trusted. */
static bool is_exact(descriptor configuration, sl_type type) {
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    descriptor engine = NULL;
    int64_t count = 0;
    bool exact =
        !cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR, &engine) &&
        !cudnnBackendGetAttribute(configuration, CUDNN_ATTR_ENGINECFG_ENGINE,
                                  CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &count, &engine) &&
        !cudnnBackendGetAttribute(engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE,
                                  CUDNN_TYPE_NUMERICAL_NOTE, SL_COUNT(notes), &count, notes);
    for (int i = 0; exact && i < SL_MIN(count, SL_COUNT(notes)); i++)
        exact = (type != SL_F32 || notes[i] != CUDNN_NUMERICAL_NOTE_TENSOR_CORE) &&
                notes[i] != CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS &&
                notes[i] != CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION &&
                notes[i] != CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC &&
                notes[i] != CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6 &&
                notes[i] != CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13;
    forget(&engine);
    return exact;
}

/* On success the pass keeps the configuration. */
static void try_engine(sl_dnn_pass *pass, const sl_dnn_target *target, descriptor *configuration) {
    const attribute attributes[] = {
        {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, target->handle != NULL,
         &target->handle},
        PROPERTIES_FOR(EXECUTION_PLAN, target),
        {CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, configuration}};
    int64_t bytes = 0, count = 0;
    if (!is_exact(*configuration, pass->type) ||
        make(&pass->plan, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, attributes,
             SL_COUNT(attributes)))
        return;
    const bool fits =
        !cudnnBackendGetAttribute(pass->plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
                                  CUDNN_TYPE_INT64, 1, &count, &bytes) &&
        (size_t)bytes <= target->most_workspace;
    pass->workspace_bytes = bytes;
    pass->rank += fits;
    if (!fits || pass->rank < target->least_rank ||
        (target->trial && target->trial(pass, target->user))) {
        forget(&pass->plan);
        return;
    }
    pass->configuration = *configuration;
    *configuration = NULL;
}

static void try_heuristics(sl_dnn_pass *pass, const sl_dnn_target *target,
                           cudnnBackendHeurMode_t mode) {
    const attribute attributes[] = {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH,
                                     CUDNN_TYPE_BACKEND_DESCRIPTOR, 1,
                                     &pass->held[pass->held_count - 1]},
                                    PROPERTIES_FOR(ENGINEHEUR, target),
                                    {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode}};
    descriptor heuristics = NULL, configurations[MOST_ENGINES] = {0};
    int64_t offered = 0, created = 0, found = 0;
    if (make(&heuristics, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, attributes, SL_COUNT(attributes)))
        return;
    /* The results are written into descriptors that the caller creates. */
    cudnnBackendGetAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                             CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &offered, NULL);
    while (
        created < SL_MIN(offered, MOST_ENGINES) &&
        !cudnnBackendCreateDescriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, &configurations[created]))
        created++;
    if (created == 0 ||
        cudnnBackendGetAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, created, &found, configurations))
        found = 0;
    for (int i = 0; i < created; i++) {
        if (i < found && !pass->plan)
            try_engine(pass, target, &configurations[i]);
        forget(&configurations[i]);
    }
    forget(&heuristics);
}

/* Mode A is quick, but for some 1 x 1 gradients in f32 on an A100 it offers only engines that
 * round. */
cudnnStatus_t sl_dnn_plan(sl_dnn_pass *pass, const sl_dnn_target *target) {
    pass->rank = -1;
    try_heuristics(pass, target, CUDNN_HEUR_MODE_A);
    if (!pass->plan)
        try_heuristics(pass, target, CUDNN_HEUR_MODE_B);
    pass->is_last_resort = !pass->plan;
    if (pass->is_last_resort)
        try_heuristics(pass, target, CUDNN_HEUR_MODE_FALLBACK);
    return pass->plan ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
}

/* A layer's buffers stay put in the arena, so its pack is made once. */
cudnnStatus_t sl_dnn_execute(const sl_dnn_pass *pass, sl_dnn_binding *binding, cudnnHandle_t handle,
                             void *const tensors[SL_DNN_TENSORS], void *workspace) {
    void *wanted[] = {[SL_DNN_TENSORS] = workspace};
    memcpy(wanted, tensors, sizeof *tensors * pass->tensor_count);
    if (!binding->pack || memcmp(binding->bound, wanted, sizeof wanted) != 0) {
        memcpy(binding->bound, wanted, sizeof wanted);
        const attribute attributes[] = {
            {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, pass->tensor_count, IDS},
            {CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pass->tensor_count,
             binding->bound},
            {CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1,
             &binding->bound[SL_DNN_TENSORS]}};
        forget(&binding->pack);
        DNN_TRY(make(&binding->pack, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, attributes,
                     SL_COUNT(attributes)));
    }
    return cudnnBackendExecute(handle, pass->plan, binding->pack);
}

void sl_dnn_unbind(sl_dnn_binding *binding) {
    forget(&binding->pack);
}

void sl_dnn_destroy(sl_dnn_pass *pass) {
    forget(&pass->plan);
    forget(&pass->configuration);
    while (pass->held_count > 0)
        forget(&pass->held[--pass->held_count]);
}
