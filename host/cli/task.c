#include "cli/cli.h"

int do_task(job *j, sl_scan_task task) {
    if (j->out)
        REQUIRE(j, sl_check_task_output(j->context, task, j->operands[0], j->all_slices, j->out));
    if (!j->all_slices)
        REQUIRE(j, sl_scan_load(j->context, j->operands[0], &j->scan));
    REQUIRE(j, sl_prior_load(j->context, j->prior_folder, &j->prior));
    REQUIRE(j, j->all_slices
                   ? sl_whole_volume(j->context, task, j->prior, j->operands[0], &j->result)
                   : task(j->context, j->prior, j->scan, &j->result));
    return write_result(j);
}

int write_result(job *j) {
    finish_undisturbed();
    if (is_interrupted())
        return report_cancelled();
    if (j->out)
        REQUIRE(j, sl_result_write(j->context, j->result, j->out));
    return EXIT_DONE;
}
