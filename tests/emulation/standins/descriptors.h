/* cuDNN's backend descriptors, as typed lists of attributes that are checked against its manual. */
#pragma once

#include <cudnn.h>
#include <stdbool.h>

enum { DNN_MOST_ATTRIBUTES = 8, DNN_MOST_VALUES = 8 };

typedef struct {
    cudnnBackendAttributeName_t name;
    int64_t count;
    int64_t values[DNN_MOST_VALUES]; /* packed, each as wide as its type */
} dnn_attribute;

typedef struct dnn_descriptor {
    cudnnBackendDescriptorType_t type;
    bool finalized;
    dnn_attribute attributes[DNN_MOST_ATTRIBUTES];
    /* Of what the heuristics give out: the engine's number, and the graph that it is for. */
    int engine;
    const struct dnn_descriptor *graph;
} dnn_descriptor;

/* Whether every attribute that the descriptor's type requires has been set. */
bool dnn_is_complete(const dnn_descriptor *d);

/* Copies an attribute's values, which must be `count` of them. */
bool dnn_get(const dnn_descriptor *d, cudnnBackendAttributeName_t name, int64_t count, void *to);

/* An attribute that is one descriptor, handle or pointer; NULL if it was not set. */
void *dnn_pointer(const dnn_descriptor *d, cudnnBackendAttributeName_t name);
