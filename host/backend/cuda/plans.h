/* A card's convolution plans. Layers of one shape share theirs, which last as long as the card is
 * open, and all plans share one workspace. */
#pragma once

#include "backend/cuda/dnn.h"
#include "backend/cuda/internal.h"

/* For a shape from sl_dnn_shape, and a layer's weights to try the plan on. NULL on failure, and for
 * a fusion that cuDNN lacks or that is slower. */
const sl_dnn_pass *sl_cuda_find_plan(sl_cuda *cuda, const sl_conv_shape *shape, sl_dnn_kind kind,
                                     void *weights);

void sl_cuda_forget_plans(sl_cuda *cuda);

/* Records cuDNN's failure to "plan" or "run" that convolution. Returns whether all was well. */
bool sl_cuda_check_conv(sl_backend *backend, const sl_conv_shape *shape, cudnnStatus_t status,
                        const char *doing);
