/* A GPU as a device: its handles, memory and profiler ranges. */
#include "backend/cuda/internal.h"

#include <cufft.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What cuBLAS's manual recommends for an H100. With its own workspace, cuBLAS allocates nothing. */
enum { CUBLAS_WORKSPACE = 32 << 20, OLDEST_ARCHITECTURE = 8 };

bool sl_cuda_check(sl_backend *backend, cudaError_t status, const char *what) {
    if (status != cudaSuccess)
        sl_fail(backend->error,
                status == cudaErrorMemoryAllocation ? SL_NO_MEMORY : SL_DEVICE_FAILED,
                "%s failed on %s: %s", what, backend->device, cudaGetErrorString(status));
    return status == cudaSuccess;
}

bool sl_cuda_check_library(sl_backend *backend, int status, const char *what) {
    if (status != 0)
        sl_fail(backend->error, SL_DEVICE_FAILED, "%s failed on %s with status %d", what,
                backend->device, status);
    return status == 0;
}

static void close_cuda(sl_backend *backend) {
    sl_cuda *cuda = (sl_cuda *)backend;
    if (cuda->stream)
        cudaStreamSynchronize(cuda->stream);
    sl_cuda_forget_plans(cuda);
    if (cuda->cusolver)
        cusolverDnDestroy(cuda->cusolver);
    if (cuda->cublas)
        cublasDestroy(cuda->cublas);
    if (cuda->cudnn)
        cudnnDestroy(cuda->cudnn);
    cudaFree(cuda->cublas_workspace);
    cudaFree(cuda->conv_workspace);
    if (cuda->stream)
        cudaStreamDestroy(cuda->stream);
    /* Setting a device starts a context on it, so leave the default one alone. */
    if (cuda->previous_device > 0)
        cudaSetDevice(cuda->previous_device);
    free(cuda);
}

static void *allocate(sl_backend *backend, size_t bytes) {
    void *memory = NULL;
    return sl_cuda_check(backend, cudaMalloc(&memory, bytes), "an allocation") ? memory : NULL;
}

/* cudaFree waits for the work that may still use the memory. */
static void release(sl_backend *backend, void *memory) {
    cudaFree(memory);
}

static void wait(sl_backend *backend) {
    sl_cuda_check(backend, cudaStreamSynchronize(((sl_cuda *)backend)->stream), "queued work");
}

static void transfer(sl_backend *backend, void *to, const void *from, size_t bytes,
                     enum cudaMemcpyKind kind) {
    sl_cuda_check(backend, cudaMemcpyAsync(to, from, bytes, kind, ((sl_cuda *)backend)->stream),
                  "a copy");
    wait(backend);
}

static void upload(sl_backend *backend, void *to, const void *host_from, size_t bytes) {
    transfer(backend, to, host_from, bytes, cudaMemcpyHostToDevice);
}

static void download(sl_backend *backend, void *host_to, const void *from, size_t bytes) {
    transfer(backend, host_to, from, bytes, cudaMemcpyDeviceToHost);
}

static void begin_range(sl_backend *backend, const char *name) {
    nvtxRangePushA(name);
}

static void end_range(sl_backend *backend) {
    nvtxRangePop();
}

static sl_status find_device(sl_error *error, int ordinal, struct cudaDeviceProp *card) {
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess)
        SL_REFUSE(error, SL_DEVICE_FAILED, "no GPU: %s", cudaGetErrorString(status));
    if (ordinal >= count)
        SL_REFUSE(error, SL_DEVICE_FAILED, "no GPU cuda:%d: this process sees %d", ordinal, count);
    status = cudaGetDeviceProperties(card, ordinal);
    if (status != cudaSuccess)
        SL_REFUSE(error, SL_DEVICE_FAILED, "no GPU: %s", cudaGetErrorString(status));
    if (card->major < OLDEST_ARCHITECTURE)
        SL_REFUSE(error, SL_DEVICE_FAILED, "%s is sm_%d%d, but sightline needs sm_80 or newer",
                  card->name, card->major, card->minor);
    return SL_OK;
}

static bool start_libraries(sl_cuda *c) {
    sl_backend *b = &c->base;
    if (!sl_cuda_check(b, cudaStreamCreateWithFlags(&c->stream, cudaStreamNonBlocking), "a stream"))
        return false;
    c->cublas_workspace = allocate(b, CUBLAS_WORKSPACE);
    /* Setting cuBLAS's stream resets its workspace, so the stream comes first. */
    return c->cublas_workspace && sl_cuda_check_library(b, cudnnCreate(&c->cudnn), "cudnnCreate") &&
           sl_cuda_check_library(b, cudnnSetStream(c->cudnn, c->stream), "cudnnSetStream") &&
           sl_cuda_check_library(b, cublasCreate(&c->cublas), "cublasCreate") &&
           sl_cuda_check_library(b, cublasSetStream(c->cublas, c->stream), "cublasSetStream") &&
           sl_cuda_check_library(
               b, cublasSetWorkspace(c->cublas, c->cublas_workspace, CUBLAS_WORKSPACE),
               "cublasSetWorkspace") &&
           sl_cuda_check_library(
               b, cublasSetMathMode(c->cublas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
               "cublasSetMathMode") &&
           sl_cuda_check_library(b, cusolverDnCreate(&c->cusolver), "cusolverDnCreate") &&
           sl_cuda_check_library(b, cusolverDnSetStream(c->cusolver, c->stream),
                                 "cusolverDnSetStream");
}

static bool start(sl_cuda *cuda, int ordinal, const struct cudaDeviceProp *card) {
    sl_backend *backend = &cuda->base;
    size_t available = 0, total = 0;
    int driver = 0, runtime = 0, blas = 0, fft = 0, solver = 0;
    snprintf(backend->device, sizeof backend->device, "cuda:%d", ordinal);
    cudaGetDevice(&cuda->previous_device);
    if (!sl_cuda_check(backend, cudaSetDevice(ordinal), "starting") || !start_libraries(cuda) ||
        !sl_cuda_check(backend, cudaMemGetInfo(&available, &total), "asking for free memory"))
        return false;
    /* The rest is for the libraries' own plans and workspaces. */
    backend->limit = available - SL_MIN(available / 2, 2 * SL_CUDA_MOST_WORKSPACE);
    cudaDriverGetVersion(&driver);
    cudaRuntimeGetVersion(&runtime);
    cublasGetVersion(cuda->cublas, &blas);
    cufftGetVersion(&fft);
    cusolverGetVersion(&solver);
    snprintf(
        backend->hardware, sizeof backend->hardware,
        "%.100s, sm_%d%d, driver for CUDA %d.%d, runtime %d.%d, cuDNN %zu, cuBLAS %d, cuFFT %d, "
        "cuSOLVER %d",
        card->name, card->major, card->minor, driver / 1000, driver % 1000 / 10, runtime / 1000,
        runtime % 1000 / 10, cudnnGetVersion(), blas, fft, solver);
    return true;
}

sl_backend *sl_cuda_open(sl_error *error, int ordinal, const char *version, size_t table_bytes) {
    struct cudaDeviceProp card;
    if (strcmp(version, SL_VERSION) != 0 || table_bytes != sizeof(sl_operations)) {
        sl_fail(error, SL_DEVICE_FAILED, "libsightline-cuda.so is from another build");
        return NULL;
    }
    if (find_device(error, ordinal, &card) != SL_OK)
        return NULL;
    sl_cuda *cuda = calloc(1, sizeof *cuda);
    if (!cuda) {
        sl_fail(error, SL_NO_MEMORY, "out of memory");
        return NULL;
    }
    cuda->base = (sl_backend){.operations = &cuda->operations, .error = error, .fastest = SL_BF16};
    cuda->operations = (sl_operations){.close = close_cuda,
                                       .allocate = allocate,
                                       .release = release,
                                       .upload = upload,
                                       .download = download,
                                       .wait = wait,
                                       .begin_range = begin_range,
                                       .end_range = end_range};
    sl_cuda_fill_kernels(&cuda->operations);
    sl_cuda_fill_graph(&cuda->operations);
    sl_cuda_fill_conv(&cuda->operations);
    sl_cuda_fill_attention(&cuda->operations);
    sl_cuda_fill_sense(&cuda->operations);
    sl_cuda_fill_algebra(&cuda->operations);
    if (start(cuda, ordinal, &card))
        return &cuda->base;
    close_cuda(&cuda->base);
    return NULL;
}
