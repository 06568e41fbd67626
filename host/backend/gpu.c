#include "backend/gpu.h"

#include "core/home.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NVIDIA's other libraries take 0.1 s and 260 MB to load, so look for this one first. */
static bool has_driver_library(void) {
    return dlopen("libcuda.so.1", RTLD_LAZY) != NULL;
}

/* A container sees this even where it was given neither the library nor a card. */
static bool has_kernel_driver(void) {
    return access("/proc/driver/nvidia/version", F_OK) == 0;
}

/* The first is a count, and the others list cards by number. */
static bool has_slurm_gpus(void) {
    const char *count = getenv("SLURM_GPUS_ON_NODE"), *job = getenv("SLURM_JOB_GPUS"),
               *step = getenv("SLURM_STEP_GPUS");
    return (count && strtol(count, NULL, 10) > 0) || (job && *job) || (step && *step);
}

const sl_gpu_module *sl_gpu_load(sl_error *error) {
    SL_SCOPED_POOL(pool, error);
    const char *path = sl_beside_library(&pool, "libsightline-cuda.so");
    if (!has_driver_library()) {
        sl_fail(error, SL_DEVICE_FAILED, "no GPU: %s",
                has_kernel_driver()
                    ? "the driver's libcuda.so.1 is missing, as in a container started without GPUs"
                    : "this machine has no NVIDIA driver");
        return NULL;
    }
    if (access(path, F_OK) != 0) {
        sl_fail(error, SL_DEVICE_FAILED, "no GPU backend: build again with nvcc on the PATH");
        return NULL;
    }
    /* The module stays loaded: the CUDA runtime does not survive being unloaded. */
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        sl_fail(error, SL_DEVICE_FAILED, "the GPU backend does not load: %s", dlerror());
        return NULL;
    }
    const sl_gpu_module *module = dlsym(library, SL_CUDA_MODULE);
    if (module && strcmp(module->version, SL_VERSION) == 0 &&
        module->table_bytes == sizeof(sl_operations))
        return module;
    sl_fail(error, SL_DEVICE_FAILED, "libsightline-cuda.so is from another build");
    return NULL;
}

int sl_gpu_count(sl_error *error) {
    const sl_gpu_module *module = sl_gpu_load(error);
    return module ? module->count(error) : 0;
}

const char *sl_gpu_fallback(sl_pool *pool, const sl_error *cause, const char *instead) {
    const bool allocated = has_slurm_gpus();
    if (cause->status == SL_OK || !(allocated || has_driver_library() || has_kernel_driver()))
        return NULL;
    return sl_format(pool, "%s did not open, so the work goes to %s (%s)",
                     allocated ? "a GPU that Slurm allocated" : "a GPU",
                     strcmp(instead, "cpu") == 0 ? "the CPU" : instead, cause->message);
}
