/* The threads of a block, as fibers. A thread keeps the processor until it ends or must wait, and a
 * warp that passes a shuffle runs on before any other. So threads drift as far apart as the
 * barriers allow, and one that is missing shows.
 *
 * This file is built without sanitizers, which do not follow its jumps between stacks, and without
 * -fipa-ra, which would trust registers to survive them.
 */
#include "tests/emulation/emulator.h"

#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { WARP = 32, MOST_THREADS = 1024, STACK_BYTES = 256 << 10, STACK_STAGGER = 320 };

typedef struct {
    void *registers[5];
} fiber;

emulator_coordinates emulator_position;

static fiber scheduler, fibers[MOST_THREADS], *running, *idle[MOST_THREADS];
static unsigned fiber_count, idle_count;

static struct {
    emulator_work work;
    const unsigned *order;
    unsigned count, ended;
    fiber *owner[MOST_THREADS];                /* NULL until a thread has had to wait */
    unsigned ready[MOST_THREADS], ready_count; /* a stack */
    unsigned at_barrier;
    int barrier_line;
    struct {
        unsigned arrived[WARP], count, turn;
        uint64_t values[2][WARP]; /* by turn: a lane may post again before another has read */
    } warps[MOST_THREADS / WARP];
} block;

__attribute__((noinline)) static void jump(fiber *to) {
    __builtin_longjmp(to->registers, 1);
}

__attribute__((noinline)) static void switch_to(fiber *to) {
    fiber *from = running;
    running = to;
    if (__builtin_setjmp(from->registers) == 0)
        jump(to);
}

static unsigned take_ready(void) {
    return emulator_position.thread.x = block.ready[--block.ready_count];
}

/* A fiber goes on to the next thread that has not started, so most kernels never switch. */
static void serve(void) {
    for (;;) {
        block.work.run(block.work.arguments);
        block.ended++;
        if (block.ready_count && !block.owner[block.ready[block.ready_count - 1]]) {
            take_ready();
        } else {
            idle[idle_count++] = running;
            switch_to(&scheduler);
        }
    }
}

static void start_fiber(void) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    /* Stacks that all end at the same offset would share one set of the cache. */
    context.uc_stack.ss_size = STACK_BYTES - fiber_count % 256 * STACK_STAGGER;
    makecontext(&context, serve, 0);
    running = &fibers[fiber_count++];
    if (__builtin_setjmp(scheduler.registers) == 0)
        setcontext(&context);
}

static void make_ready(const unsigned *threads, unsigned count) {
    while (count > 0)
        block.ready[block.ready_count++] = threads[--count];
}

static void wait(void) {
    block.owner[emulator_position.thread.x] = running;
    switch_to(&scheduler);
}

void emulator_run_block(emulator_work thread, const unsigned *order, unsigned count) {
    block.work = thread;
    block.order = order;
    block.count = count;
    block.ended = 0;
    memset(block.owner, 0, count * sizeof(fiber *));
    make_ready(order, count);
    running = &scheduler;
    while (block.ready_count) {
        fiber *owner = block.owner[take_ready()];
        if (owner || idle_count)
            switch_to(owner ? owner : idle[--idle_count]);
        else
            start_fiber();
    }
    EMULATOR_REQUIRE(block.ended == count,
                     "%u threads wait at a barrier or shuffle that the others never reach",
                     count - block.ended);
}

void emulator_barrier(int line) {
    EMULATOR_REQUIRE(block.at_barrier == 0 || block.barrier_line == line,
                     "threads wait at different barriers, on lines %d and %d", block.barrier_line,
                     line);
    block.barrier_line = line;
    if (++block.at_barrier == block.count) {
        block.at_barrier = 0;
        make_ready(block.order, block.count);
    }
    wait();
}

uint64_t emulator_shuffle(unsigned mask, uint64_t value, int lane) {
    EMULATOR_REQUIRE(mask == UINT32_MAX, "only shuffles over a whole warp are emulated");
    const unsigned thread = emulator_position.thread.x;
    __typeof__(block.warps[0]) *warp = &block.warps[thread / WARP];
    uint64_t *values = warp->values[warp->turn % 2];
    values[thread % WARP] = value;
    warp->arrived[warp->count++] = thread;
    if (warp->count == WARP) {
        warp->count = 0;
        warp->turn++;
        make_ready(warp->arrived, WARP);
    }
    wait();
    return values[(unsigned)lane % WARP];
}
