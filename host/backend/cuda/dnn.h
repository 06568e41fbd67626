/* One convolution pass through cuDNN's backend API: tensors, operation, graph, heuristics, plan and
 * variant pack. */
#pragma once

#include "backend/backend.h"

#include <cudnn.h>

/* A fused pass is y = conv(x) + the shape's residual * z + bias. That is the one fusion for which
 * cuDNN has engines that need no compiling, and only if the bias is stored as the rest are. */
typedef enum { SL_DNN_FORWARD, SL_DNN_BACKWARD, SL_DNN_FUSED, SL_DNN_KINDS } sl_dnn_kind;

/* For the gradient the first three are dx, w and dy. Only a fused pass has the others. */
enum { SL_DNN_X, SL_DNN_W, SL_DNN_Y, SL_DNN_Z, SL_DNN_BIAS, SL_DNN_TENSORS };
enum { SL_DNN_HELD = SL_DNN_TENSORS + 9 };

typedef struct {
    cudnnBackendDescriptor_t held[SL_DNN_HELD]; /* its parts, and last its graph */
    int held_count, tensor_count;
    int rank; /* of its engine, among those that would do */
    cudnnBackendDescriptor_t configuration, plan;
    size_t workspace_bytes;
    sl_type type;
    bool is_last_resort; /* its engine is from the fallback list, which ignores speed */
} sl_dnn_pass;

/* What a plan is for: an open card, or without a GPU a descriptor of a card's properties. */
typedef struct {
    cudnnHandle_t handle;
    cudnnBackendDescriptor_t properties;
    size_t most_workspace;
    /* Runs a plan once, since some fail only then. May be NULL. */
    cudnnStatus_t (*trial)(const sl_dnn_pass *pass, void *user);
    void *user;
    int least_rank; /* passes over the engines before it */
} sl_dnn_target;

/* The workspace that a plan may take of that much memory. Give the card's whole, or the user's
 * limit, and never what is free: the engine, and so the rounding, would follow other jobs. */
static inline size_t sl_dnn_most_workspace(size_t memory) {
    return memory / 16;
}

/* A pass's tensors for one layer. */
typedef struct {
    cudnnBackendDescriptor_t pack;
    void *bound[SL_DNN_TENSORS + 1]; /* the pack's pointers, then its workspace */
} sl_dnn_binding;

/* The shape as cuDNN is given it. Not every engine takes uneven padding, so the extra zeros become
 * part of the input; bf16 channels grow to a multiple of 8, for the tensor cores; and the batch is
 * its largest divisor that keeps under 2^31 elements. */
sl_conv_shape sl_dnn_shape(sl_conv_shape shape);

/* Describes the operation graph, for a shape from sl_dnn_shape. cuDNN checks it without a driver,
 * and the handle may then be NULL. */
cudnnStatus_t sl_dnn_describe(sl_dnn_pass *pass, cudnnHandle_t handle, const sl_conv_shape *shape,
                              sl_dnn_kind kind);

/* Takes the heuristics' first engine that is deterministic, rounds no more than its type, fits, and
 * passes its trial. */
cudnnStatus_t sl_dnn_plan(sl_dnn_pass *pass, const sl_dnn_target *target);

cudnnStatus_t sl_dnn_execute(const sl_dnn_pass *pass, sl_dnn_binding *binding, cudnnHandle_t handle,
                             void *const tensors[SL_DNN_TENSORS], void *workspace);

void sl_dnn_destroy(sl_dnn_pass *pass);
void sl_dnn_unbind(sl_dnn_binding *binding);
