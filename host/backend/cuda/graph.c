/* Recordings, as CUDA graphs: one launch then stands for the hundreds in a sampler's step. */
#include "backend/cuda/internal.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One that is let go is kept, since giving it another's arguments costs less than making one. It
 * takes only the same kernels, plans and shapes: CUDA accepts more, but some drivers then keep a
 * node's old cluster sizes, which cuDNN's plans for an H100 vary with the image. */
struct sl_recording {
    struct sl_recording *next; /* an older one that is kept */
    sl_cuda *cuda;
    cudaGraphExec_t graph;
    char *shapes; /* all that SL_NOTE_SHAPE was told */
    size_t bytes;
};

enum { MOST_KEPT = 16 };

/* The stream for the shapes of the thread that is recording. It is not thread-local storage, which
 * the emulator takes for shared memory. */
static pthread_key_t notes;

__attribute__((constructor)) static void make_key(void) {
    pthread_key_create(&notes, NULL);
}

void sl_note_shape(const size_t *numbers, size_t bytes) {
    FILE *file = pthread_getspecific(notes);
    if (file)
        fwrite(numbers, bytes, 1, file);
}

static void destroy_from(sl_recording **link) {
    while (*link) {
        sl_recording *recording = *link;
        *link = recording->next;
        if (recording->graph)
            cudaGraphExecDestroy(recording->graph);
        free(recording->shapes);
        free(recording);
    }
}

/* Gives the recording a kept graph that can take that one's arguments, or else a new one. */
static cudaError_t instantiate(sl_recording *made, cudaGraph_t graph) {
    for (sl_recording **link = &made->cuda->recordings; *link; link = &(*link)->next) {
        sl_recording *kept = *link;
        if (kept->bytes != made->bytes || memcmp(kept->shapes, made->shapes, made->bytes) != 0)
            continue;
        cudaGraphExecUpdateResultInfo outcome;
        if (cudaGraphExecUpdate(kept->graph, graph, &outcome) == cudaSuccess) {
            made->graph = kept->graph;
            kept->graph = NULL;
        }
        *link = kept->next;
        kept->next = NULL;
        destroy_from(&kept);
        break;
    }
    return made->graph ? cudaSuccess : cudaGraphInstantiate(&made->graph, graph, 0);
}

/* Failures go to the backend's error. */
static void capture(sl_recording *made, void (*work)(const void *), const void *user) {
    sl_backend *backend = &made->cuda->base;
    cudaStream_t stream = made->cuda->stream;
    cudaGraph_t graph = NULL;
    FILE *shapes = open_memstream(&made->shapes, &made->bytes);
    if (shapes && pthread_setspecific(notes, shapes) == 0 &&
        sl_cuda_check(backend, cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal),
                      "beginning a capture")) {
        work(user);
        sl_cuda_check(backend, cudaStreamEndCapture(stream, &graph), "a capture");
    }
    pthread_setspecific(notes, NULL);
    if (!shapes || fclose(shapes) != 0 || !graph)
        sl_fail(backend->error, SL_NO_MEMORY, "out of memory");
    if (backend->error->status == SL_OK)
        sl_cuda_check(backend, instantiate(made, graph), "making a graph");
    if (graph)
        cudaGraphDestroy(graph);
    cudaGetLastError(); /* or a library would take a refused update for its own failure */
}

/* A library may refuse to be captured. The caller then launches the work directly, as it also does
 * under SIGHTLINE_CUDA_GRAPHS=0. */
static sl_recording *record(sl_backend *backend, void (*work)(const void *), const void *user) {
    SL_ON_CARD_OF(backend);
    const char *wanted = getenv("SIGHTLINE_CUDA_GRAPHS");
    sl_recording *made = calloc(1, sizeof *made);
    sl_error refusal = {0}, *error = backend->error;
    if (!made) {
        sl_fail(&refusal, SL_NO_MEMORY, "out of memory");
    } else if (wanted && strcmp(wanted, "0") == 0) {
        sl_fail(&refusal, SL_BAD_SETTING, "SIGHTLINE_CUDA_GRAPHS is 0");
    } else {
        made->cuda = (sl_cuda *)backend;
        backend->error = &refusal;
        capture(made, work, user);
        backend->error = error;
    }
    if (refusal.status == SL_OK)
        return made;
    destroy_from(&made);
    backend->unrecorded++;
    backend->unrecorded_cause = refusal;
    return NULL;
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
