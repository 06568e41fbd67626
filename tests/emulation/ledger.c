/* The ledger: what the work would ask of a card, by stage. docs/performance.md has the method. */
#include "tests/emulation/emulator.h"
#include "tests/emulation/standins/nvtx3/nvToolsExt.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_STAGES = 64, MOST_DEPTH = 8, NAME_LENGTH = 64 };

typedef struct {
    char name[NAME_LENGTH];
    double counts[EMULATOR_COUNTS], seconds;
} stage;

static stage stages[MOST_STAGES] = {{"other"}};
static int stage_count = 1;
static bool timed, skipping;
static double own_seconds; /* the emulator's */

static _Thread_local int ranges[MOST_DEPTH], depth; /* ranges[0] is no range */
static _Thread_local double since;

static double seconds_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void emulator_open_ledger(bool skip_arithmetic) {
    timed = true;
    skipping = skip_arithmetic;
}

bool emulator_skips(void) {
    return skipping;
}

int emulator_stage(void) {
    return ranges[depth];
}

void emulator_count(int stage_index, emulator_counter counter, double amount) {
    EMULATOR_LOCK;
    stages[stage_index].counts[counter] += amount;
}

void emulator_clock(bool entering) {
    if (!timed)
        return;
    const double now = seconds_of(CLOCK_THREAD_CPUTIME_ID);
    *(entering ? &stages[emulator_stage()].seconds : &own_seconds) += now - since;
    since = now;
}

/* A range that names a slice, after a colon, is no stage. EMULATOR_RANGES names a file that
 * collects every range, indented by its depth. */
int nvtxRangePushA(const char *message) {
    EMULATOR_LOCK;
    const char *path = getenv("EMULATOR_RANGES"), *outer = stages[emulator_stage()].name;
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%*s%s\n", depth, "", message);
        fclose(log);
    }
    char name[2 * NAME_LENGTH];
    if (strchr(message, ':'))
        snprintf(name, sizeof name, "%s", outer);
    else
        snprintf(name, sizeof name, "%s%s%s", emulator_stage() ? outer : "",
                 emulator_stage() ? "/" : "", message);
    int index = 0;
    while (index < stage_count && strcmp(stages[index].name, name) != 0)
        index++;
    EMULATOR_REQUIRE(index < MOST_STAGES && depth + 1 < MOST_DEPTH && strlen(name) < NAME_LENGTH,
                     "the ledger has no room for the range %s", name);
    if (index == stage_count)
        memcpy(stages[stage_count++].name, name, strlen(name));
    ranges[depth + 1] = index;
    return depth++;
}

int nvtxRangePop(void) {
    EMULATOR_LOCK;
    EMULATOR_REQUIRE(depth > 0, "a range was ended that had not begun");
    return --depth;
}

static void print_stage(FILE *file, const stage *s) {
    static const char *const NAMES[EMULATOR_COUNTS] = {
        "launches", "device_bytes", "flops", "allocations", "syncs", "copied_bytes"};
    fprintf(file, "\"%s\": {", s->name);
    for (int i = 0; i < EMULATOR_COUNTS; i++)
        fprintf(file, "\"%s\": %.0f, ", NAMES[i], s->counts[i]);
    fprintf(file, "\"seconds\": %.6f}", s->seconds);
}

void emulator_print_ledger(FILE *file) {
    EMULATOR_LOCK;
    stage rest = {"other_threads", .seconds = seconds_of(CLOCK_PROCESS_CPUTIME_ID) - own_seconds};
    fputc('{', file);
    for (const stage *s = stages; s < stages + stage_count; s++) {
        print_stage(file, s);
        fputs(", ", file);
        rest.seconds -= s->seconds;
    }
    print_stage(file, &rest);
    fputs("}\n", file);
}
