#include "report/rows.h"

#include "core/choice.h"
#include "io/numbers.h"
#include "io/quote.h"
#include "report/tally.h"

#include <math.h>
#include <string.h>

static bool is_extra(const char *name) {
    return sl_choice_index("accel|budget|policy|seed", name) < 0;
}

void sl_write_csv_head(FILE *out, const json_t *plan) {
    const char *name = NULL;
    json_t *value = NULL;
    fputs(SL_CSV_OPENING ",psnr_head,relative_error,lines,data,cell", out);
    json_object_foreach ((json_t *)sl_json_at(plan, "points.0"), name, value)
        if (is_extra(name))
            fprintf(out, ",%s", name);
    fputc('\n', out);
}

static const char *number(sl_pool *pool, double value) {
    return isnan(value) ? "" : sl_format(pool, "%.10g", value);
}

void sl_write_csv_row(sl_pool *pool, FILE *out, const char *folder, const sl_stored_cell *c) {
    const json_t *r = c->result;
    const char *const fields[] = {number(pool, c->slice < 0 ? NAN : (double)c->slice),
                                  number(pool, sl_cell_accel(c)),
                                  r ? number(pool, sl_json_number_at(r, "settings.budget"))
                                    : sl_json_string_at(c->settings, "budget"),
                                  sl_json_string_at(c->settings, "policy"),
                                  sl_json_string_at(c->settings, "seed"),
                                  number(pool, sl_json_number_at(r, "metrics.nrmse")),
                                  number(pool, sl_json_number_at(r, "metrics.psnr")),
                                  number(pool, sl_json_number_at(r, "metrics.ssim")),
                                  number(pool, sl_json_number_at(r, "seconds.total")),
                                  r            ? "ok"
                                  : c->problem ? "failed"
                                               : "missing",
                                  c->problem ? c->problem : sl_json_string_at(r, "warnings.0"),
                                  number(pool, sl_json_number_at(r, "metrics.psnr_head")),
                                  number(pool, sl_json_number_at(r, "metrics.relative_error")),
                                  number(pool, sl_json_number_at(r, "line_count")),
                                  sl_json_string_at(r, "data"),
                                  r ? c->folder + strlen(folder) + 1 : ""};
    fputs(sl_quote_csv(pool, c->path, "./"), out);
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        fprintf(out, ",%s",
                isnan(sl_number(fields[i])) ? sl_quote_csv(pool, fields[i], "'") : fields[i]);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)c->settings, name, value)
        if (is_extra(name))
            fprintf(out, ",%s", sl_quote_csv(pool, sl_json_string_at(value, ""), "'"));
    fputc('\n', out);
}
