/* The emulated cards, each thread's current one, and errors.
 *
 * EMULATOR_CARDS has a letter for each card: f for a free one, u for one on which other code in the
 * process has a context, and b for one that is busy and refuses any. The default is ff.
 */
#include "tests/emulation/emulator.h"

#include <cuda.h>
#include <pthread.h>
#include <sanitizer/common_interface_defs.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FAULT_STATUS = 70, MOST_CARDS = 8 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local int current, lock_depth;
static _Atomic bool started[MOST_CARDS];

#pragma weak __sanitizer_print_stack_trace

void emulator_fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("emulator: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    if (__sanitizer_print_stack_trace)
        __sanitizer_print_stack_trace();
    _exit(FAULT_STATUS);
}

int emulator_lock(void) {
    const int status = pthread_mutex_lock(&lock);
    if (lock_depth++ == 0)
        emulator_clock(true);
    return status;
}

void emulator_unlock(const int *unused) {
    if (--lock_depth == 0)
        emulator_clock(false);
    pthread_mutex_unlock(&lock);
}

static const char *cards(void) {
    const char *letters = getenv("EMULATOR_CARDS");
    return letters ? letters : "ff";
}

static bool exists(int card) {
    return card >= 0 && card < (int)strnlen(cards(), MOST_CARDS);
}

int emulator_card(void) {
    started[current] = true;
    return current;
}

void emulator_require_card(int card, const char *what) {
    EMULATOR_REQUIRE(card == emulator_card(), "%s belongs to card %d, but the current one is %d",
                     what, card, current);
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = (int)strnlen(cards(), MOST_CARDS);
    return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDevice(int *device) {
    *device = current;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (!exists(device))
        return cudaErrorInvalidDevice;
    if (cards()[device] == 'b')
        return cudaErrorDevicesUnavailable;
    started[current = device] = true;
    return cudaSuccess;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active) {
    if (!exists(dev))
        return CUDA_ERROR_INVALID_DEVICE;
    *flags = 0;
    *active = started[dev] || cards()[dev] == 'u';
    return CUDA_SUCCESS;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device) {
    *prop = (struct cudaDeviceProp){.name = "Emulated GPU", .major = 8};
    return exists(device) ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDriverGetVersion(int *driverVersion) {
    *driverVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) {
    return cudaDriverGetVersion(runtimeVersion);
}

cudaError_t cudaGetLastError(void) {
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaErrorMemoryAllocation       ? "out of memory"
           : error == cudaErrorInvalidConfiguration ? "invalid configuration argument"
           : error == cudaErrorNoDevice             ? "no CUDA-capable device is detected"
           : error == cudaErrorDevicesUnavailable
               ? "CUDA-capable device(s) is/are busy or unavailable"
               : "an error";
}
