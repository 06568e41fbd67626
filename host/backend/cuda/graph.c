/* Recordings, as CUDA graphs: one launch then stands for the hundreds in a sampler's step. */
#include "backend/cuda/internal.h"

#include <stdlib.h>
#include <string.h>

/* One that is let go is kept, since giving it another's arguments costs less than making one. */
struct sl_recording {
    struct sl_recording *next; /* an older one that is kept */
    sl_cuda *cuda;
    cudaGraphExec_t graph;
    size_t nodes;
};

enum { MOST_KEPT = 16 };

static void destroy_from(sl_recording **link) {
    while (*link) {
        sl_recording *recording = *link;
        *link = recording->next;
        cudaGraphExecDestroy(recording->graph);
        free(recording);
    }
}

/* A kept recording that can be made to do the graph's work, or else a new one; or NULL. */
static sl_recording *recording_of(sl_cuda *cuda, cudaGraph_t graph) {
    size_t nodes = 0;
    if (cudaGraphGetNodes(graph, NULL, &nodes) != cudaSuccess)
        return NULL;
    for (sl_recording **link = &cuda->recordings; *link; link = &(*link)->next) {
        sl_recording *kept = *link;
        cudaGraphExecUpdateResultInfo outcome;
        if (kept->nodes != nodes)
            continue;
        if (cudaGraphExecUpdate(kept->graph, graph, &outcome) == cudaSuccess) {
            *link = kept->next;
            return kept;
        }
        cudaGetLastError();
    }
    sl_recording *made = malloc(sizeof *made);
    if (made)
        *made = (sl_recording){NULL, cuda, NULL, nodes};
    if (made && cudaGraphInstantiate(&made->graph, graph, 0) == cudaSuccess)
        return made;
    free(made);
    return NULL;
}

/* A library may refuse to be captured. The caller then launches the work directly, as it also does
 * under SIGHTLINE_CUDA_GRAPHS=0. */
static sl_recording *record(sl_backend *backend, void (*work)(const void *), const void *user) {
    SL_ON_CARD_OF(backend);
    cudaStream_t stream = ((sl_cuda *)backend)->stream;
    const char *wanted = getenv("SIGHTLINE_CUDA_GRAPHS");
    if ((wanted && strcmp(wanted, "0") == 0) ||
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal) != cudaSuccess)
        return NULL;
    sl_error refusal = {0}, *error = backend->error;
    backend->error = &refusal;
    work(user);
    backend->error = error;

    cudaGraph_t graph = NULL;
    const bool captured =
        cudaStreamEndCapture(stream, &graph) == cudaSuccess && refusal.status == SL_OK;
    sl_recording *recording = captured ? recording_of((sl_cuda *)backend, graph) : NULL;
    if (!recording)
        cudaGetLastError(); /* or a library would take it for its own */
    if (graph)
        cudaGraphDestroy(graph);
    return recording;
}

static void replay(sl_backend *backend, sl_recording *recording) {
    SL_ON_CARD_OF(backend);
    sl_cuda_check(backend, cudaGraphLaunch(recording->graph, ((sl_cuda *)backend)->stream),
                  "a graph");
}

static void recording_destroy(void *thing) {
    sl_recording *recording = thing, **link = &recording->cuda->recordings;
    SL_ON_CARD(recording->cuda->ordinal);
    recording->next = *link;
    *link = recording;
    for (int kept = 0; *link && kept < MOST_KEPT; kept++)
        link = &(*link)->next;
    destroy_from(link);
}

void sl_cuda_forget_recordings(sl_cuda *cuda) {
    destroy_from(&cuda->recordings);
}

void sl_cuda_fill_graph(sl_operations *table) {
    table->record = record;
    table->replay = replay;
    table->recording_destroy = recording_destroy;
}
