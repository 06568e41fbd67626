/* Progress, warnings and errors on standard error. */
#include "cli/cli.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { BAR = 30 };

static atomic_bool bar_is_open;

static void erase_bar(void) {
    if (bar_is_open)
        fputs("\r\033[K", stderr);
    bar_is_open = false;
}

static void print_line(const char *lead, const char *format, va_list arguments) {
    erase_bar();
    fputs(lead, stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void remark(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

/* A terminal gets a moving bar; a log gets one line as each stage ends. */
static int show_progress(void *user, const char *stage, int done, int total) {
    const bool moving = isatty(STDERR_FILENO);
    if (((const job *)user)->quiet || (!moving && done < total))
        return is_interrupted();
    if (total == 0) {
        remark("%s", stage);
        return is_interrupted();
    }
    char bar[BAR + 1] = "";
    for (long i = 0; i < BAR; i++)
        bar[i] = i * total < (long)done * BAR ? '#' : '.';
    erase_bar();
    fprintf(stderr, "%-15s [%s] %d/%d%s", stage, bar, done, total, done == total ? "\n" : "");
    bar_is_open = done < total;
    return is_interrupted();
}

static void show_warning(void *user, const char *text) {
    remark("warning: %s", text);
}

void attach_terminal(job *j) {
    sl_on_progress(j->context, show_progress, j);
    sl_on_warning(j->context, show_warning, NULL);
    watch_signals();
}

int complain(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line("error: ", format, arguments);
    va_end(arguments);
    return exit_status;
}

int report_failure(const job *j, sl_status status) {
    finish_undisturbed();
    return complain(status == SL_BAD_SETTING ? EXIT_USAGE : EXIT_FAILED, "%s",
                    sl_message(j->context));
}

int report_cancelled(void) {
    return complain(EXIT_FAILED, "cancelled during the work");
}
