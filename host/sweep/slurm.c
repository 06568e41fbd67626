#include "sweep/slurm.h"

#include "core/home.h"
#include "io/quote.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* All that comes through the pipe, which it closes. */
static const char *read_all(sl_pool *pool, int end) {
    char *text = NULL, piece[4096];
    size_t size = 0;
    FILE *kept = open_memstream(&text, &size);
    for (ssize_t got = 0; (got = read(end, piece, sizeof piece)) != 0;) {
        if (got < 0 && errno != EINTR)
            break;
        if (got > 0 && kept)
            fwrite(piece, 1, got, kept);
    }
    close(end);
    if (kept)
        fclose(kept);
    if (!text)
        sl_fail(pool->error, SL_NO_MEMORY, "out of memory");
    return text && sl_own(pool, free, text) ? text : "";
}

/* Of a line "NUMBER" or "NUMBER;CLUSTER"; 0 for any other. */
static long job_number(const char *line) {
    const size_t digits = strspn(line, "0123456789");
    return strchr(";\r\n", line[digits]) && digits ? strtol(line, NULL, 10) : 0;
}

/* A site's plugins may print any amount before and after the job's number, or the complaint. A
 * message is one short line, so all of that is passed on as warnings, and a failure ends with it.
 */
static sl_status read_answer(sl_pool *pool, const sl_monitor *monitor, const char *script,
                             const char *said, bool accepted, long *job) {
    enum { PIECE = 500 };
    const size_t size = strlen(said);
    const char *ending = "";
    *job = 0;
    for (const char *line = said; *line; line += strspn(line, "\r\n")) {
        const char *end = line + strcspn(line, "\r\n");
        if (accepted && job_number(line)) {
            *job = job_number(line);
            line = end;
        }
        for (int length = 0; line < end; line += length) {
            length = (int)SL_MIN(end - line, PIECE);
            if (accepted || size > PIECE)
                sl_warn(monitor, "%.*s", length, line);
            if (said + size - (line + length) < PIECE / 2 || size <= PIECE)
                ending = sl_format(pool, "%s %.*s", ending, length, line);
        }
    }
    if (*job <= 0)
        SL_REFUSE(pool->error, SL_WRITE_FAILED, "sbatch %s %s:%s",
                  accepted ? "gave no job's number for" : "refused", script, ending);
    return pool->error->status;
}

/* Runs sbatch in the folder, without a shell. */
static sl_status call_sbatch(sl_error *error, const sl_monitor *monitor, const char *folder,
                             const char *option, const char *script, long *job) {
    SL_SCOPED_POOL(pool, error);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        SL_REFUSE(error, SL_WRITE_FAILED, "cannot run sbatch: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    const char *words[] = {"sbatch", "--parsable", "--chdir", folder, option, script, NULL};
    pid_t child = 0;
    const int failure = posix_spawnp(&child, *words, &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    const char *said = read_all(&pool, ends[0]);
    int status = 0;
    if (failure)
        SL_REFUSE(error, SL_WRITE_FAILED, "cannot run sbatch on %s: %s", script, strerror(failure));
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return read_answer(&pool, monitor, script, said, status == 0, job);
}

/* Writes NAME.sh, which runs the program with those words where the sweep was begun. */
static sl_status write_script(sl_pool *pool, const sl_sweep_plan *plan, const char *name,
                              const char *directives, const char *words) {
    const char *own = plan->context->settings.sbatch;
    char *directory = getcwd(NULL, 0);
    if (!directory || !sl_own(pool, free, directory))
        SL_REFUSE(pool->error, SL_WRITE_FAILED, "cannot name the current folder: %s",
                  strerror(errno));
    return sl_text_write(
        pool->error, sl_format(pool, "%s/slurm", plan->folder), sl_format(pool, "%s.sh", name),
        sl_format(pool,
                  "#!/bin/sh\n#SBATCH --job-name=sightline-%s --requeue "
                  "--open-mode=append\n#SBATCH %s\n%s%s\ncd %s || exit\nexec %s %s\n",
                  name, directives, *own ? "#SBATCH " : "", own, sl_quote_shell(pool, directory),
                  sl_quote_shell(pool, sl_beside_library(pool, "sightline")), words));
}

sl_status sl_submit(const sl_sweep_plan *plan, int tasks, sl_result *result) {
    SL_SCOPED_POOL(pool, result->pool.error);
    if (strpbrk(plan->context->settings.sbatch, "\r\n"))
        SL_REFUSE(pool.error, SL_BAD_SETTING, "--sbatch must be one line");
    SL_TRY(write_script(
        &pool, plan, "sweep", sl_format(&pool, "--output=%%A_%%a.log --array=0-%d", tasks - 1),
        sl_format(&pool, "%s --shard \"$SLURM_ARRAY_TASK_ID\"/%d", plan->command, tasks)));
    SL_TRY(write_script(&pool, plan, "report", "--output=%j.log",
                        sl_format(&pool, "report -- %s", sl_quote_shell(&pool, plan->folder))));
    char *folder = realpath(sl_format(&pool, "%s/slurm", plan->folder), NULL);
    if (!folder || !sl_own(&pool, free, folder))
        SL_REFUSE(pool.error, SL_WRITE_FAILED, "cannot find %s/slurm again", plan->folder);
    const sl_monitor *monitor = &plan->context->monitor;
    long array = 0, report = 0;
    SL_TRY(call_sbatch(pool.error, monitor, folder, "--requeue",
                       sl_format(&pool, "%s/sweep.sh", folder), &array));
    SL_TRY(call_sbatch(pool.error, monitor, folder,
                       sl_format(&pool, "--dependency=afterany:%ld", array),
                       sl_format(&pool, "%s/report.sh", folder), &report));
    sl_result_set(result, "jobs",
                  json_pack("{sI sI}", "sweep", (json_int_t)array, "report", (json_int_t)report));
    return pool.error->status;
}
