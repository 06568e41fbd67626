#include "report/report.h"

#include "api/result.h"
#include "io/quote.h"
#include "io/store.h"
#include "report/charts.h"
#include "report/page.h"
#include "report/rows.h"
#include "report/summary.h"
#include "report/tables.h"

#include <locale.h>

enum { CSV, MARKDOWN, LATEX, PLOT, SUMMARY, PAGE, FILES };
static const char *const NAMES[] = {"results.csv", "tables.md",    "tables.tex",
                                    "psnr.svg",    "summary.json", "report.html"};

typedef struct {
    const char *folder;
    sl_tally tally;
    sl_staged *files[FILES];
} report;

static bool take_cell(void *user, sl_pool *pool, const sl_stored_cell *cell) {
    report *r = user;
    sl_write_csv_row(pool, r->files[CSV]->stream, r->folder, cell);
    sl_tally_add(&r->tally, pool, cell);
    return true;
}

static bool is_a_sweeps(const char *path, int file) {
    return sl_file_opens_with(path, file == CSV ? sizeof SL_CSV_OPENING + 3 : 4096,
                              file == CSV ? SL_CSV_OPENING : SL_PAGE_TITLE);
}

/* The table and the page show who wrote them. The rest go with the page, or with a sweep's plan. */
sl_status sl_check_report_files(sl_error *error, const char *folder) {
    SL_SCOPED_POOL(pool, error);
    const bool swept = sl_store_exists(folder) ||
                       is_a_sweeps(sl_format(&pool, "%s/%s", folder, NAMES[PAGE]), PAGE);
    for (int i = 0; i < FILES; i++) {
        const char *path = sl_format(&pool, "%s/%s", folder, NAMES[i]);
        if (sl_file_exists(path) && !(i == CSV || i == PAGE ? is_a_sweeps(path, i) : swept))
            SL_REFUSE(error, SL_WRITE_FAILED,
                      "no sweep wrote %s, and the report would replace it; move it, or use another "
                      "folder",
                      path);
    }
    return error->status;
}

static json_t *write_files(sl_pool *pool, const char *out, const json_t *plan) {
    const char *folder = sl_json_at(plan, "is_earlier") ? sl_format(pool, "%s/../..", out) : out;
    report r = {folder};
    if (sl_check_report_files(pool->error, out) != SL_OK)
        return NULL;
    for (int i = 0; i < FILES; i++)
        r.files[i] = sl_stage(pool, out, NAMES[i]);
    if (sl_tally_create(pool, plan, &r.tally) != SL_OK)
        return NULL;
    sl_write_csv_head(r.files[CSV]->stream, plan);
    if (!sl_visit_cells(pool->error, folder, plan, take_cell, &r))
        return NULL;
    json_t *summary = sl_json_own(pool, sl_summarise(pool, folder, plan, &r.tally));
    const char *note = sl_summary_note(pool, summary);
    fprintf(r.files[MARKDOWN]->stream, "%s\n", sl_quote_markdown(pool, note));
    sl_write_tables(pool, r.files[MARKDOWN]->stream, SL_MARKDOWN, summary);
    fprintf(r.files[LATEX]->stream, "%% %s\n", sl_quote_latex(pool, note));
    sl_write_tables(pool, r.files[LATEX]->stream, SL_LATEX, summary);
    sl_chart_quality(pool, r.files[PLOT]->stream, summary, "psnr", "PSNR, dB");
    fputs(sl_json_dump(pool, summary), r.files[SUMMARY]->stream);
    sl_write_page(pool, r.files[PAGE]->stream, folder, summary);
    return sl_publish(r.files, FILES, NULL) == SL_OK ? json_incref(summary) : NULL;
}

/* A caller's locale must not put decimal commas into CSV and SVG. */
json_t *sl_write_report(sl_pool *pool, const char *folder, const json_t *plan) {
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL), own = uselocale(c_locale);
    json_t *summary = write_files(pool, folder, plan);
    uselocale(own);
    freelocale(c_locale);
    return summary;
}

static bool is_settled(void *user, sl_pool *pool, const sl_stored_cell *cell) {
    return cell->result || cell->problem;
}

bool sl_sweep_is_complete(const char *folder, const json_t *plan) {
    return sl_visit_cells(&(sl_error){0}, folder, plan, is_settled, NULL);
}

static sl_status report_on(sl_context *context, const void *folder, sl_result *result) {
    SL_SCOPED_POOL(pool, &context->error);
    json_t *plan = NULL;
    SL_TRY(sl_store_plan(&pool, folder, &plan));
    json_object_update_new(result->record, sl_write_report(&pool, folder, plan));
    return pool.error->status;
}

sl_status sl_report(sl_context *context, const char *folder, sl_result **result) {
    return sl_result_make(context, report_on, folder, result);
}
