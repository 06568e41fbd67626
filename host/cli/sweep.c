#include "cli/cli.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static long from_slurm(const char *name, long fallback) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

/* Inside an array job, the task's place in it. */
static int take_slurm_shard(job *j) {
    const long count = from_slurm("SLURM_ARRAY_TASK_COUNT", 0),
               first = from_slurm("SLURM_ARRAY_TASK_MIN", 0);
    const long step = from_slurm("SLURM_ARRAY_TASK_STEP", 1),
               id = from_slurm("SLURM_ARRAY_TASK_ID", -1);
    if (j->is_divided || id < 0)
        return EXIT_DONE;
    const long last = first + (count - 1) * step;
    if (step < 1 || id < first || id > last || from_slurm("SLURM_ARRAY_TASK_MAX", last) != last)
        return complain(EXIT_USAGE,
                        "this Slurm array is not an even range of tasks: give --shard I/N");
    char shard[48];
    snprintf(shard, sizeof shard, "%ld/%ld", (id - first) / step, count);
    REQUIRE(j, sl_set(j->context, "shard", shard));
    return EXIT_DONE;
}

static int sweep(job *j) {
    const int status = take_slurm_shard(j);
    if (status != EXIT_DONE)
        return status;
    REQUIRE(j, sl_prior_load(j->context, j->prior_folder, &j->prior));
    REQUIRE(j, sl_sweep(j->context, j->prior, j->operands, j->operand_count, j->out, &j->result));
    const sl_result *r = j->result;
    if (!isnan(sl_result_number(r, "jobs.sweep"))) {
        printf("submitted the array job %.0f, and %.0f for its report\n",
               sl_result_number(r, "jobs.sweep"), sl_result_number(r, "jobs.report"));
        return EXIT_DONE;
    }
    const double total = sl_result_number(r, "cells.total"),
                 failed = sl_result_number(r, "cells.failed");
    const char *listing = sl_result_listing(r);
    fputs(listing, stdout);
    if (!j->quiet)
        remark("%.0f cells: %.0f stored already, %.0f %s (at most %.3g TFLOP)", total,
               sl_result_number(r, "cells.stored"), sl_result_number(r, "cells.new"),
               *listing ? "to do" : "new", sl_result_number(r, "tflop"));
    if (!j->quiet && !isnan(sl_result_number(r, "report.format")))
        remark("the report is %s/report.html", j->out);
    return failed > 0 ? complain(EXIT_FAILED, "%.0f of %.0f cells %s", failed, total,
                                 *listing ? "cannot run" : "failed")
                      : EXIT_DONE;
}

const command SWEEP = {.name = "sweep",
                       .operands = "DATA... --out DIR",
                       .summary =
                           "Run a grid, whose options take comma lists; the same command resumes",
                       .least_operands = 1,
                       .most_operands = ANY_NUMBER,
                       .settings = SL_FOR_SWEEP | SL_FOR_RUN | SL_FOR_SCAN,
                       .writes = WRITES,
                       .work = sweep};
