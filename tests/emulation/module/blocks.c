/* The backend keeps the blocks that are released. These wrappers tell the emulator, which then
 * checks such a block as if it had been freed and allocated. */
#include "backend/cuda/memory.h"
#include "tests/emulation/emulator.h"

// NOLINTBEGIN(bugprone-reserved-identifier): these are the linker's names

__typeof__(sl_cuda_allocate) __real_sl_cuda_allocate, __wrap_sl_cuda_allocate;
__typeof__(sl_cuda_release) __real_sl_cuda_release, __wrap_sl_cuda_release;

void *__wrap_sl_cuda_allocate(sl_backend *backend, size_t bytes) {
    void *memory = __real_sl_cuda_allocate(backend, bytes);
    SL_ON_CARD_OF(backend);
    if (memory)
        emulator_renew(memory, ((sl_cuda *)backend)->stream);
    return memory;
}

void __wrap_sl_cuda_release(sl_backend *backend, void *memory) {
    __real_sl_cuda_release(backend, memory);
    SL_ON_CARD_OF(backend);
    if (memory)
        emulator_retire(memory, ((sl_cuda *)backend)->stream);
}

// NOLINTEND(bugprone-reserved-identifier)
