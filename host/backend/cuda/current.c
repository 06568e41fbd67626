#include "backend/cuda/current.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdbool.h>

static __typeof__(cuDevicePrimaryCtxGetState) *context_state;

/* The driver is never linked, but it is loaded before this module is. */
__attribute__((constructor)) static void find_context_state(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    context_state = driver ? dlsym(driver, "cuDevicePrimaryCtxGetState") : NULL;
}

static bool is_in_use(int ordinal) {
    unsigned flags = 0;
    int active = 0;
    return context_state && context_state(ordinal, &flags, &active) == CUDA_SUCCESS && active;
}

/* Selecting a card starts a context on it, which takes some hundreds of MB there and may be
 * refused. So a thread that has only defaulted to a card that nobody uses is not sent back to it.
 * If our own card cannot be selected, the call that follows fails and says why. */
int sl_cuda_enter(int ordinal) {
    int current = -1;
    if (cudaGetDevice(&current) == cudaSuccess && current == ordinal)
        return -1;
    cudaSetDevice(ordinal);
    return current >= 0 && is_in_use(current) ? current : -1;
}

void sl_cuda_leave(const int *ordinal) {
    if (*ordinal >= 0)
        cudaSetDevice(*ordinal);
}
