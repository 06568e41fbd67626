/* One convolution pass through cuDNN's backend API: tensors, operation, graph, heuristics, plan and
 * variant pack. */
#pragma once

#include "backend/backend.h"

#include <cudnn.h>

/* For the gradient these are dx, w and dy. */
enum { SL_DNN_X, SL_DNN_W, SL_DNN_Y, SL_DNN_TENSORS };
enum { SL_DNN_HELD = SL_DNN_TENSORS + 3 };

typedef struct {
    cudnnBackendDescriptor_t held[SL_DNN_HELD]; /* tensors, convolution, operation, then graph */
    int held_count;
    cudnnBackendDescriptor_t configuration, plan;
    size_t workspace_bytes;
    sl_type type;
} sl_dnn_pass;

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
                              bool backward);

/* Takes the heuristics' first engine that is deterministic, sums in true float32, and fits. */
cudnnStatus_t sl_dnn_plan(sl_dnn_pass *pass, cudnnHandle_t handle, size_t most_workspace);

cudnnStatus_t sl_dnn_execute(const sl_dnn_pass *pass, sl_dnn_binding *binding, cudnnHandle_t handle,
                             void *const tensors[SL_DNN_TENSORS], void *workspace);

void sl_dnn_destroy(sl_dnn_pass *pass);
void sl_dnn_unbind(sl_dnn_binding *binding);
