#include "tests/emulation/standins/descriptors.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    cudnnBackendDescriptorType_t owner;
    cudnnBackendAttributeName_t name;
    cudnnBackendAttributeType_t type;
    bool required;
} rule;

#define RULE(owner, name, type, required)                                                          \
    { CUDNN_BACKEND_##owner##_DESCRIPTOR, CUDNN_ATTR_##name, CUDNN_TYPE_##type, required }
#define FORWARD(name, type)                                                                        \
    RULE(OPERATION_CONVOLUTION_FORWARD, OPERATION_CONVOLUTION_FORWARD_##name, type, true)
#define BACKWARD(name, type)                                                                       \
    RULE(OPERATION_CONVOLUTION_BACKWARD_DATA, OPERATION_CONVOLUTION_BWD_DATA_##name, type, true)
#define POINTWISE(name, type) RULE(OPERATION_POINTWISE, OPERATION_POINTWISE_##name, type, true)

static const rule RULES[] = {
    RULE(TENSOR, TENSOR_DATA_TYPE, DATA_TYPE, true),
    RULE(TENSOR, TENSOR_DIMENSIONS, INT64, true),
    RULE(TENSOR, TENSOR_STRIDES, INT64, true),
    RULE(TENSOR, TENSOR_UNIQUE_ID, INT64, true),
    RULE(TENSOR, TENSOR_BYTE_ALIGNMENT, INT64, true),
    RULE(TENSOR, TENSOR_IS_VIRTUAL, BOOLEAN, false),
    RULE(POINTWISE, POINTWISE_MODE, POINTWISE_MODE, true),
    RULE(POINTWISE, POINTWISE_MATH_PREC, DATA_TYPE, true),
    POINTWISE(PW_DESCRIPTOR, BACKEND_DESCRIPTOR),
    POINTWISE(XDESC, BACKEND_DESCRIPTOR),
    POINTWISE(BDESC, BACKEND_DESCRIPTOR),
    POINTWISE(YDESC, BACKEND_DESCRIPTOR),
    POINTWISE(ALPHA2, FLOAT),
    RULE(CONVOLUTION, CONVOLUTION_COMP_TYPE, DATA_TYPE, true),
    RULE(CONVOLUTION, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, true),
    RULE(CONVOLUTION, CONVOLUTION_SPATIAL_DIMS, INT64, true),
    RULE(CONVOLUTION, CONVOLUTION_PRE_PADDINGS, INT64, true),
    RULE(CONVOLUTION, CONVOLUTION_POST_PADDINGS, INT64, true),
    RULE(CONVOLUTION, CONVOLUTION_DILATIONS, INT64, true),
    RULE(CONVOLUTION, CONVOLUTION_FILTER_STRIDES, INT64, true),
    FORWARD(X, BACKEND_DESCRIPTOR),
    FORWARD(W, BACKEND_DESCRIPTOR),
    FORWARD(Y, BACKEND_DESCRIPTOR),
    FORWARD(CONV_DESC, BACKEND_DESCRIPTOR),
    FORWARD(ALPHA, FLOAT),
    FORWARD(BETA, FLOAT),
    BACKWARD(DX, BACKEND_DESCRIPTOR),
    BACKWARD(W, BACKEND_DESCRIPTOR),
    BACKWARD(DY, BACKEND_DESCRIPTOR),
    BACKWARD(CONV_DESC, BACKEND_DESCRIPTOR),
    BACKWARD(ALPHA, FLOAT),
    BACKWARD(BETA, FLOAT),
    RULE(OPERATIONGRAPH, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, true),
    RULE(OPERATIONGRAPH, OPERATIONGRAPH_HANDLE, HANDLE, true),
    RULE(ENGINEHEUR, ENGINEHEUR_OPERATION_GRAPH, BACKEND_DESCRIPTOR, true),
    RULE(ENGINEHEUR, ENGINEHEUR_MODE, HEUR_MODE, true),
    RULE(EXECUTION_PLAN, EXECUTION_PLAN_HANDLE, HANDLE, true),
    RULE(EXECUTION_PLAN, EXECUTION_PLAN_ENGINE_CONFIG, BACKEND_DESCRIPTOR, true),
    RULE(VARIANT_PACK, VARIANT_PACK_UNIQUE_IDS, INT64, true),
    RULE(VARIANT_PACK, VARIANT_PACK_DATA_POINTERS, VOID_PTR, true),
    RULE(VARIANT_PACK, VARIANT_PACK_WORKSPACE, VOID_PTR, false),
};
static const rule *const RULES_END = RULES + sizeof RULES / sizeof RULES[0];

static const rule *rule_for(cudnnBackendAttributeName_t name) {
    for (const rule *r = RULES; r < RULES_END; r++)
        if (r->name == name)
            return r;
    return NULL;
}

static size_t bytes_of(cudnnBackendAttributeType_t type) {
    const bool wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_BACKEND_DESCRIPTOR ||
                      type == CUDNN_TYPE_HANDLE || type == CUDNN_TYPE_VOID_PTR;
    return wide ? 8 : type == CUDNN_TYPE_BOOLEAN ? 1 : 4;
}

/* The attribute of that name, or else the first free place. */
static dnn_attribute *place_of(const dnn_descriptor *d, cudnnBackendAttributeName_t name) {
    const dnn_attribute *a = d->attributes;
    while (a->count && a->name != name)
        a++;
    return (dnn_attribute *)a;
}

bool dnn_is_complete(const dnn_descriptor *d) {
    for (const rule *r = RULES; r < RULES_END; r++)
        if (r->owner == d->type && r->required && !place_of(d, r->name)->count)
            return false;
    return true;
}

bool dnn_get(const dnn_descriptor *d, cudnnBackendAttributeName_t name, int64_t count, void *to) {
    const dnn_attribute *a = place_of(d, name);
    if (a->count == count)
        memcpy(to, a->values, count * bytes_of(rule_for(name)->type));
    return a->count == count;
}

void *dnn_pointer(const dnn_descriptor *d, cudnnBackendAttributeName_t name) {
    void *pointer = NULL;
    dnn_get(d, name, 1, &pointer);
    return pointer;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor) {
    dnn_descriptor *d = calloc(1, sizeof *d);
    d->type = descriptorType;
    *descriptor = (cudnnBackendDescriptor_t)d;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    free(descriptor);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements) {
    const dnn_descriptor *d = (dnn_descriptor *)descriptor;
    const rule *r = rule_for(attributeName);
    if (d->finalized)
        return CUDNN_STATUS_NOT_INITIALIZED;
    if (!r || r->owner != d->type || r->type != attributeType || elementCount < 1 ||
        elementCount > DNN_MOST_VALUES)
        return CUDNN_STATUS_BAD_PARAM;
    for (int i = 0; attributeType == CUDNN_TYPE_BACKEND_DESCRIPTOR && i < elementCount; i++)
        if (!((dnn_descriptor *const *)arrayOfElements)[i]->finalized)
            return CUDNN_STATUS_BAD_PARAM_NOT_FINALIZED;
    dnn_attribute *a = place_of(d, attributeName);
    *a = (dnn_attribute){attributeName, elementCount};
    memcpy(a->values, arrayOfElements, elementCount * bytes_of(attributeType));
    return CUDNN_STATUS_SUCCESS;
}
