/* Device memory: one range of addresses for all cards, that is never reused, and that the host
 * cannot touch. New memory is NaN, and AddressSanitizer guards the gaps and what was freed. */
#include "tests/emulation/emulator.h"

#include <sanitizer/asan_interface.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, ALIGNMENT = 256, MOST_ALLOCATIONS = 1 << 18 };
static const size_t RANGE = (size_t)1 << 40, CAPACITY = (size_t)80 << 30, SPARSE = (size_t)1 << 31;

/* Below this a word of a kernel's arguments is taken for numbers, not for an address. */
static const uintptr_t LOWEST_HOST_ADDRESS = (uintptr_t)0x5 << 44;

typedef struct {
    char *start;
    size_t bytes;
    int card;
    bool live, retired;
} allocation;

static allocation allocations[MOST_ALLOCATIONS];
static size_t allocation_count, used;
static char *base, *top;
static bool is_open;

static void on_bad_access(int signal, siginfo_t *info, void *context) {
    const char *address = info->si_addr;
    emulator_fault(is_open                            ? "queued work touched a wild address, %p"
                   : address >= base && address < top ? "host code touched device memory at %p"
                                                      : "segmentation fault at %p",
                   info->si_addr);
}

static void reserve(void) {
    base = top = mmap(NULL, RANGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    EMULATOR_REQUIRE(base != MAP_FAILED, "no address space for the device");
    madvise(base, RANGE, MADV_NOHUGEPAGE);
}

void emulator_watch_memory(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_bad_access, .sa_flags = SA_SIGINFO},
              NULL);
}

void emulator_open_memory(bool open) {
    is_open = open;
    if (base)
        mprotect(base, top - base, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static size_t span_of(size_t bytes) {
    return (ALIGNMENT + bytes) / PAGE * PAGE + (size_t)2 * PAGE;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
    EMULATOR_LOCK;
    emulator_forbid_in_capture("cudaMalloc");
    if (size > CAPACITY - used)
        return cudaErrorMemoryAllocation;
    if (!base)
        reserve();
    const size_t span = span_of(size);
    EMULATOR_REQUIRE(allocation_count < MOST_ALLOCATIONS && top + span <= base + RANGE,
                     "the emulator has run out of addresses");
    char *start = top + ALIGNMENT; /* aligned as promised, and no better */
    if (size < SPARSE && !emulator_skips()) {
        mprotect(top, span, PROT_READ | PROT_WRITE);
        memset(start, 0xff, size);
        mprotect(top, span, PROT_NONE);
    }
    ASAN_POISON_MEMORY_REGION(top, ALIGNMENT);
    ASAN_POISON_MEMORY_REGION(start + size, span - ALIGNMENT - size);
    allocations[allocation_count++] = (allocation){start, size, emulator_card(), true};
    top += span;
    used += size;
    emulator_count(emulator_stage(), EMULATOR_ALLOCATIONS, 1);
    *devPtr = start;
    return cudaSuccess;
}

/* The last allocation that starts at or before the address; NULL outside the device's range. */
static allocation *find(const char *address) {
    if (address < base || address >= top)
        return NULL;
    size_t low = 0, high = allocation_count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(allocations[middle].start <= address ? &low : &high) = middle;
    }
    return &allocations[low];
}

cudaError_t cudaFree(void *devPtr) {
    EMULATOR_LOCK;
    emulator_forbid_in_capture("cudaFree");
    emulator_card();
    if (!devPtr)
        return cudaSuccess;
    emulator_finish_card();
    allocation *a = find(devPtr);
    EMULATOR_REQUIRE(a && a->live && a->start == devPtr, "cudaFree of what is no allocation");
    emulator_require_card(a->card, "the memory that is freed");
    a->live = false;
    used -= a->bytes;
    madvise(a->start - ALIGNMENT, span_of(a->bytes), MADV_DONTNEED);
    if (a->bytes < SPARSE)
        ASAN_POISON_MEMORY_REGION(a->start, a->bytes);
    return cudaSuccess;
}

static void change_hands(void *arguments) {
    const allocation *a = arguments;
    const bool filled = a->bytes < SPARSE && !emulator_skips();
    if (filled)
        ASAN_UNPOISON_MEMORY_REGION(a->start, a->bytes);
    if (filled)
        memset(a->start, 0xff, a->bytes);
    else
        madvise(a->start - ALIGNMENT, span_of(a->bytes), MADV_DONTNEED);
    if (filled && a->retired)
        ASAN_POISON_MEMORY_REGION(a->start, a->bytes);
}

void emulator_retire(void *memory, cudaStream_t stream) {
    EMULATOR_LOCK;
    emulator_forbid_in_capture("cudaFree");
    allocation *a = find(memory);
    EMULATOR_REQUIRE(a && a->live && !a->retired && a->start == memory,
                     "what is released is no allocation");
    a->retired = true;
    emulator_defer(stream, (emulator_work){change_hands, a, sizeof *a});
}

void emulator_renew(void *memory, cudaStream_t stream) {
    EMULATOR_LOCK;
    emulator_forbid_in_capture("cudaMalloc");
    allocation *a = find(memory);
    if (!a->retired)
        return;
    a->retired = false;
    emulator_defer(stream, (emulator_work){change_hands, a, sizeof *a});
}

cudaError_t cudaMallocHost(void **ptr, size_t size) {
    emulator_forbid_in_capture("cudaMallocHost");
    emulator_count(emulator_stage(), EMULATOR_ALLOCATIONS, 1);
    *ptr = malloc(size);
    return *ptr ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void *ptr) {
    free(ptr);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    EMULATOR_LOCK;
    *free = CAPACITY - used;
    *total = CAPACITY;
    return cudaSuccess;
}

__attribute__((destructor)) static void check_leaks(void) {
    EMULATOR_REQUIRE(used == 0, "%zu bytes of device memory were never freed", used);
}

void emulator_require_device(const void *address, size_t bytes, size_t alignment,
                             const char *what) {
    EMULATOR_LOCK;
    const allocation *a = find(address);
    const char *start = address;
    EMULATOR_REQUIRE(a && a->live && !a->retired && start >= a->start &&
                         start + bytes <= a->start + a->bytes,
                     "%s (%zu bytes) is not inside an allocation on the device", what, bytes);
    emulator_require_card(a->card, what);
    EMULATOR_REQUIRE((uintptr_t)address % alignment == 0, "%s is not aligned to %zu bytes", what,
                     alignment);
}

bool emulator_check_argument(const void *argument, size_t bytes) {
    EMULATOR_LOCK;
    bool sparse = false;
    for (size_t at = 0; at + sizeof(char *) <= bytes; at += sizeof(char *)) {
        char *word = NULL;
        unsigned char resident = 0;
        memcpy(&word, (const char *)argument + at, sizeof word);
        if ((uintptr_t)word < LOWEST_HOST_ADDRESS)
            continue;
        const allocation *a = find(word);
        EMULATOR_REQUIRE(a || mincore(word - (uintptr_t)word % PAGE, 1, &resident) != 0,
                         "a kernel was given a host address");
        if (a)
            emulator_require_card(a->card, "a kernel's argument");
        sparse |= a && a->bytes >= SPARSE;
    }
    return sparse;
}
