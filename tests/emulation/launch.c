/* Kernel launches: their limits, the order of blocks and threads, and shared memory.
 *
 * EMULATOR_ORDER is forward, reverse or shuffled (the default). EMULATOR_KERNELS names a file that
 * collects the address, within its module, of each kernel that ran.
 */
#include "tests/emulation/emulator.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024, MOST_ARGUMENT_BYTES = 4096, MOST_KERNELS = 512, SPARSE_BLOCKS = 64 };

typedef struct {
    const char *kernel;
    size_t offset;
    size_t module, shared_bytes; /* its thread-local storage holds all the __shared__ variables */
} kernel_facts;

typedef struct {
    const kernel_facts *facts;
    unsigned blocks, threads;
    bool sparse;
    void (*run)(void *);
    _Alignas(16) char arguments[];
} launch;

// NOLINTNEXTLINE(bugprone-reserved-identifier): the loader's entry point, from the ELF TLS ABI
extern void *__tls_get_addr(size_t module_and_offset[2]);

static int find_module(struct dl_phdr_info *module, size_t size, void *user) {
    kernel_facts *facts = user;
    const size_t offset = (uintptr_t)facts->kernel - module->dlpi_addr;
    bool inside = false;
    size_t shared_bytes = 0;
    for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++) {
        inside |= p->p_type == PT_LOAD && offset - p->p_vaddr < p->p_memsz;
        shared_bytes += p->p_type == PT_TLS ? p->p_memsz : 0;
    }
    if (inside)
        *facts = (kernel_facts){facts->kernel, offset, module->dlpi_tls_modid, shared_bytes};
    return inside;
}

static const kernel_facts *facts_of(const void *kernel) {
    static kernel_facts known[MOST_KERNELS];
    kernel_facts *facts = known;
    while (facts->kernel && facts->kernel != kernel)
        facts++;
    if (facts->kernel)
        return facts;
    EMULATOR_REQUIRE(facts + 1 < known + MOST_KERNELS, "raise MOST_KERNELS");
    facts->kernel = kernel;
    dl_iterate_phdr(find_module, facts);
    const char *path = getenv("EMULATOR_KERNELS");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%zx\n", facts->offset);
        fclose(log);
    }
    return facts;
}

static unsigned *new_order(unsigned count) {
    static unsigned short seed[3];
    const char *name = getenv("EMULATOR_ORDER");
    const bool forward = name && strcmp(name, "forward") == 0;
    const bool reverse = name && strcmp(name, "reverse") == 0;
    unsigned *order = calloc(count, sizeof *order);
    for (unsigned i = 0; i < count; i++) {
        const unsigned other = forward || reverse ? i : nrand48(seed) % (i + 1);
        order[i] = order[other];
        order[other] = reverse ? count - 1 - i : i;
    }
    return order;
}

static void run_grid(void *arguments) {
    launch *l = arguments;
    const unsigned count = l->sparse && l->blocks > SPARSE_BLOCKS ? SPARSE_BLOCKS : l->blocks;
    unsigned *blocks = new_order(count), *threads = new_order(l->threads);
    emulator_position = (emulator_coordinates){.threads = {l->threads, 1, 1}, {l->blocks, 1, 1}};
    void *shared = l->facts->shared_bytes ? __tls_get_addr((size_t[]){l->facts->module, 0}) : NULL;
    for (unsigned i = 0; i < count; i++) {
        emulator_position.block.x = l->blocks - count + blocks[i];
        if (shared)
            memset(shared, 0xff, l->facts->shared_bytes);
        emulator_run_block((emulator_work){l->run, l->arguments}, threads, l->threads);
    }
    free(blocks);
    free(threads);
}

cudaError_t emulator_launch(const cudaLaunchConfig_t *config, const void *kernel,
                            emulator_work thread, bool sparse) {
    EMULATOR_LOCK;
    const dim3 grid = config->gridDim, block = config->blockDim;
    EMULATOR_REQUIRE(grid.y == 1 && grid.z == 1 && block.y == 1 && block.z == 1 &&
                         config->dynamicSmemBytes == 0 && config->numAttrs == 0,
                     "only launches along x, with static shared memory, are emulated");
    if (grid.x < 1 || grid.x > INT32_MAX || block.x < 1 || block.x > MOST_THREADS ||
        thread.bytes > MOST_ARGUMENT_BYTES)
        return cudaErrorInvalidConfiguration;
    launch *l = malloc(sizeof *l + thread.bytes);
    *l = (launch){facts_of(kernel), grid.x, block.x, sparse, thread.run};
    memcpy(l->arguments, thread.arguments, thread.bytes);
    emulator_enqueue(
        config->stream,
        (emulator_work){run_grid, l, sizeof *l + thread.bytes, {(size_t)kernel, grid.x, block.x}});
    free(l);
    return cudaSuccess;
}
