/* Recordings, as CUDA graphs: one launch then stands for the hundreds in a sampler's step. */
#include "backend/cuda/internal.h"

#include <stdlib.h>
#include <string.h>

struct sl_recording {
    cudaGraphExec_t graph;
    int card;
};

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
    cudaGraphExec_t executable = NULL;
    if (cudaStreamEndCapture(stream, &graph) != cudaSuccess || refusal.status != SL_OK ||
        cudaGraphInstantiate(&executable, graph, 0) != cudaSuccess) {
        cudaGetLastError(); /* or a library would take it for its own */
        executable = NULL;
    }
    if (graph)
        cudaGraphDestroy(graph);
    sl_recording *recording = executable ? malloc(sizeof *recording) : NULL;
    if (recording)
        *recording = (sl_recording){executable, ((sl_cuda *)backend)->ordinal};
    else if (executable)
        cudaGraphExecDestroy(executable);
    return recording;
}

static void replay(sl_backend *backend, sl_recording *recording) {
    SL_ON_CARD(recording->card);
    sl_cuda_check(backend, cudaGraphLaunch(recording->graph, ((sl_cuda *)backend)->stream),
                  "a graph");
}

static void recording_destroy(void *thing) {
    sl_recording *recording = thing;
    SL_ON_CARD(recording->card);
    cudaGraphExecDestroy(recording->graph);
    free(recording);
}

void sl_cuda_fill_graph(sl_operations *table) {
    table->record = record;
    table->replay = replay;
    table->recording_destroy = recording_destroy;
}
