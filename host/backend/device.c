#include "backend/device.h"

#include "backend/cpu/cpu.h"
#include "core/home.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void close_backend(void *backend) {
    SL_DO((sl_backend *)backend, close);
}

/* The NVIDIA libraries take 0.1 s and 260 MB to load, so look for a driver first. */
static bool has_driver(void) {
    return dlopen("libcuda.so.1", RTLD_LAZY) != NULL;
}

static sl_backend *open_cuda(sl_error *error, int ordinal) {
    SL_SCOPED_POOL(pool, error);
    const char *path = sl_beside_library(&pool, "libsightline-cuda.so");
    if (!has_driver()) {
        sl_fail(error, SL_DEVICE_FAILED, "no GPU: this machine has no NVIDIA driver");
        return NULL;
    }
    if (access(path, F_OK) != 0) {
        sl_fail(error, SL_DEVICE_FAILED, "no GPU backend: build again with nvcc on the PATH");
        return NULL;
    }
    /* The module stays loaded: the CUDA runtime does not survive being unloaded. */
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const sl_cuda_entry entry = module ? (sl_cuda_entry)dlsym(module, SL_CUDA_ENTRY) : NULL;
    if (!entry) {
        sl_fail(error, SL_DEVICE_FAILED, "the GPU backend does not load: %s", dlerror());
        return NULL;
    }
    return entry(error, ordinal, SL_VERSION, sizeof(sl_operations));
}

typedef struct {
    int threads;
} saved_threads;

static void restore_threads(void *saved) {
    omp_set_num_threads(((saved_threads *)saved)->threads);
}

sl_status sl_device_open(sl_pool *pool, const char *name, int threads, sl_backend **backend) {
    saved_threads *saved = SL_NEW(pool, saved_threads, 1);
    SL_TRY(pool->error->status);
    saved->threads = omp_get_max_threads();
    if (threads > 0 && sl_own(pool, restore_threads, saved))
        omp_set_num_threads(threads);

    sl_backend *opened = NULL;
    if (strncmp(name, "cuda", 4) == 0) {
        opened = open_cuda(pool->error, name[4] ? (int)strtol(name + 5, NULL, 10) : 0);
    } else {
        sl_error no_gpu = {0};
        if (strcmp(name, "auto") == 0)
            opened = open_cuda(&no_gpu, 0);
        if (opened)
            opened->error = pool->error;
        else
            opened = sl_cpu_open(pool->error);
    }
    if (opened && sl_own(pool, close_backend, opened))
        *backend = opened;
    return pool->error->status;
}

int sl_gpu_count(void) {
    sl_error absent = {0};
    int count = 0;
    for (sl_backend *gpu = NULL; (gpu = open_cuda(&absent, count)); count++)
        close_backend(gpu);
    return count;
}

typedef struct {
    sl_backend *backend;
    void *memory;
    size_t bytes;
} allocation;

static void release_allocation(void *thing) {
    const allocation *block = thing;
    block->backend->used -= block->bytes;
    SL_DO(block->backend, release, block->memory);
}

void *sl_device_alloc(sl_pool *pool, sl_backend *backend, size_t count, size_t size) {
    allocation *block = SL_NEW(pool, allocation, 1);
    if (!block)
        return NULL;
    const double need = (double)backend->used + (double)count * (double)size;
    if (need > (double)backend->limit) {
        sl_fail(pool->error, SL_NO_MEMORY,
                "this needs %.3g GB or more on %s, and the limit is %.3g GB (see --memory)",
                1e-9 * need, backend->device, 1e-9 * (double)backend->limit);
        return NULL;
    }
    const size_t bytes = SL_MAX(count * size, 1);
    *block = (allocation){backend, SL_DO(backend, allocate, bytes), bytes};
    if (!block->memory)
        return NULL;
    backend->used += bytes;
    return sl_own(pool, release_allocation, block) ? block->memory : NULL;
}

void *sl_to_device(sl_pool *pool, sl_backend *backend, const void *host, size_t count,
                   size_t size) {
    void *device = sl_device_alloc(pool, backend, count, size);
    if (device && count)
        SL_DO(backend, upload, device, host, count * size);
    return device;
}

void *sl_to_host(sl_pool *pool, sl_backend *backend, const void *device, size_t count,
                 size_t size) {
    void *host = sl_alloc(pool, count, size);
    if (host && count)
        SL_DO(backend, download, host, device, count * size);
    return host;
}
