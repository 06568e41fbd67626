/* A program written against 0.3.0, and built with that version's header: program SCAN FOLDER. */
#include "sightline.h"

#include <stdio.h>
#include <string.h>

static int count_steps(void *steps, const char *stage, int done, int total) {
    ++*(int *)steps;
    return 0;
}

static int lowest_first(void *user, sl_round *round, int *lines, int count) {
    int candidates = 0;
    size_t block = 0;
    const int *closed = sl_round_closed(round, &candidates, &block);
    for (int line = 0, found = 0; found < count; line++)
        if (!closed[line])
            lines[found++] = line;
    return 0;
}

int main(int argc, char **argv) {
    sl_context *context = sl_context_new();
    sl_prior *prior = NULL;
    sl_scan *scan = NULL;
    sl_result *result = NULL;
    int steps = 0;
    size_t shape[4], settings = 0;
    if (!context || argc != 3 || sl_set(context, "accel", "many") != SL_BAD_SETTING)
        return 2;
    while (strcmp(sl_setting_at(settings)->name, "policy") != 0)
        settings++;
    sl_on_progress(context, count_steps, &steps);
    sl_use_rule(context, lowest_first, NULL);
    const int failed = sl_set(context, "budget", "12") || sl_set(context, "acs", "8") ||
                       sl_set(context, "steps", "4") || sl_set(context, "device", "cpu") ||
                       sl_prior_load(context, NULL, &prior) || sl_hold_device(context, prior) ||
                       sl_scan_load(context, argv[1], &scan) ||
                       sl_run(context, prior, scan, &result) ||
                       sl_result_write(context, result, argv[2]);
    if (failed)
        fprintf(stderr, "%s\n", sl_message(context));
    else if (sl_result_array(result, "recon", shape))
        printf("%zu x %zu, last line %.0f, progress %d, local %d\n", shape[0], shape[1],
               sl_result_number(result, "lines.11"), steps > 0,
               strstr(sl_setting_at(settings)->values, "|local|") != NULL);
    sl_result_free(result);
    sl_scan_free(scan);
    sl_prior_free(prior);
    sl_context_free(context);
    return failed;
}
