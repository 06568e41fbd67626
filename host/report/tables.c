#include "report/tables.h"

#include "core/portable.h"
#include "io/quote.h"

#include <math.h>

typedef struct {
    const char *(*quote)(sl_pool *, const char *);
    const char *before_caption, *after_caption, *column,
        *after_columns; /* `column` stands once for each but the first */
    const char *row, *between, *end_row, *after_head, *end;
} syntax;

static const syntax SYNTAX[] = {
    [SL_MARKDOWN] = {sl_quote_markdown, "\n", "\n\n", "", "", "| ", " | ", " |\n", "|---|", ""},
    [SL_LATEX] = {sl_quote_latex, "\\begin{table}\n\\centering\\small\n\\caption{",
                  "}\n\\begin{tabular}{l", "r", "}\n\\hline\n", "", " & ", " \\\\\n", "\\hline\n",
                  "\\hline\n\\end{tabular}\n\\end{table}\n"},
    [SL_HTML] = {sl_quote_html, "<table><caption>", "</caption>\n", "", "<thead>", "<tr><td>",
                 "</td><td>", "</td></tr>\n", "</thead>", "</table>\n"}};

void sl_write_table(sl_pool *pool, FILE *out, sl_language language, const char *caption,
                    const char *const *cells, size_t rows, int columns) {
    const syntax *s = &SYNTAX[language];
    fprintf(out, "%s%s%s", s->before_caption, s->quote(pool, caption), s->after_caption);
    for (int c = 1; c < columns; c++)
        fputs(s->column, out);
    fputs(s->after_columns, out);
    for (size_t r = 0; r < rows; r++) {
        for (int c = 0; c < columns; c++)
            fprintf(out, "%s%s", c ? s->between : s->row, s->quote(pool, cells[r * columns + c]));
        fprintf(out, "%s%s", s->end_row, r == 0 ? s->after_head : "");
        for (int c = 1; r == 0 && language == SL_MARKDOWN && c < columns; c++)
            fputs(c + 1 < columns ? "--:|" : "--:|\n", out);
    }
    fputs(s->end, out);
}

static const char *counted(sl_pool *pool, json_t *counts) {
    const char *text = "", *name = NULL;
    json_t *count = NULL;
    json_object_foreach (counts, name, count)
        text = json_object_size(counts) == 1
                   ? name
                   : sl_format(pool, "%s%s%s (%lld cells)", text, *text ? " and " : "", name,
                               json_integer_value(count));
    return *text ? text : "none yet";
}

const char *sl_summary_note(sl_pool *pool, const json_t *s) {
    const char *warnings = "", *fallback = NULL;
    json_t *cells = NULL;
    json_object_foreach (json_object_get(s, "fallback"), fallback, cells)
        warnings = sl_format(pool, "%s Warning: for %lld cells, %s.", warnings,
                             json_integer_value(cells), fallback);
    return sl_format(pool,
                     "Data: %s. Cells: %.0f of %.0f done, %.0f failed, %.0f missing. Metrics are "
                     "of single slices; convention: %s.%s",
                     counted(pool, json_object_get(s, "data")), sl_json_number_at(s, "cells.done"),
                     sl_json_number_at(s, "cells.total"), sl_json_number_at(s, "cells.failed"),
                     sl_json_number_at(s, "cells.missing"),
                     counted(pool, json_object_get(s, "convention")), warnings);
}

static const char *spread(sl_pool *pool, const json_t *arm, const char *score, int digits) {
    const double mean = sl_json_number_at(sl_json_at(arm, score), "mean"),
                 sd = sl_json_number_at(sl_json_at(arm, score), "sd");
    return isnan(mean) ? "none"
           : isnan(sd) ? sl_format(pool, "%.*f", digits, mean)
                       : sl_format(pool, "%.*f \u00b1 %.*f", digits, mean, digits, sd);
}

static const char *gain(sl_pool *pool, const json_t *g) {
    const double mean = sl_json_number_at(g, "mean"), low = sl_json_number_at(g, "low");
    return isnan(mean) ? ""
           : isnan(low)
               ? sl_format(pool, "%+.2f", mean)
               : sl_format(pool, "%+.2f (%+.2f to %+.2f)", mean, low, sl_json_number_at(g, "high"));
}

static void write_group(sl_pool *pool, FILE *out, sl_language language, const json_t *summary,
                        const json_t *group) {
    static const char *const HEADS[] = {"Rule",      "NRMSE",           "SSIM", "PSNR",
                                        "Head PSNR", "PSNR gain (95%)", "Wins"};
    const json_t *arms = sl_json_at(group, "arms");
    const char *best = sl_json_string_at(group, "best_fixed");
    const int columns = SL_COUNT(HEADS) - (*best ? 0 : 2);
    const size_t rows = 1 + json_array_size(arms);
    const char **cells = SL_NEW(pool, const char *, rows *columns);
    for (size_t r = 0; cells && r < rows; r++) {
        const json_t *arm = json_array_get(arms, r - 1);
        const double wins = sl_json_number_at(arm, "gain.wins");
        const char *const row[] = {sl_json_string_at(arm, "rule"),
                                   spread(pool, arm, "nrmse", 4),
                                   spread(pool, arm, "ssim", 4),
                                   spread(pool, arm, "psnr", 2),
                                   spread(pool, arm, "psnr_head", 2),
                                   gain(pool, sl_json_at(arm, "gain")),
                                   isnan(wins) ? "" : sl_format(pool, "%.0f%%", 100 * wins)};
        for (int c = 0; c < columns; c++)
            cells[r * columns + c] = r ? row[c] : HEADS[c];
    }
    const char *caption =
        sl_format(pool,
                  "%s; data: %s. Mean and deviation over the slices that every rule finished: "
                  "%.0f, in %.0f file(s).%s",
                  sl_json_string_at(group, "name"), counted(pool, json_object_get(summary, "data")),
                  sl_json_number_at(group, "slices"), sl_json_number_at(group, "volumes"),
                  *best ? sl_format(pool, " Gains are over the best fixed mask, %s.", best) : "");
    if (cells)
        sl_write_table(pool, out, language, caption, cells, rows, columns);
}

void sl_write_tables(sl_pool *pool, FILE *out, sl_language language, const json_t *summary) {
    const json_t *groups = sl_json_at(summary, "groups");
    for (size_t i = 0; i < json_array_size(groups); i++)
        write_group(pool, out, language, summary, json_array_get(groups, i));
}
