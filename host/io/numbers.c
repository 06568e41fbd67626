#include "io/numbers.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char BETWEEN[] = " \t\r\n,;[]()\"#";

static double leading_number(const char *text, size_t length) {
    const locale_t c_locale = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    char *end = NULL;
    const double number = strtod_l(text, &end, c_locale);
    freelocale(c_locale);
    return length > 0 && end == text + length ? number : NAN;
}

double sl_number(const char *text) {
    return leading_number(text, strlen(text));
}

sl_status sl_numbers(sl_pool *pool, const char *text, const char *what, sl_status status,
                     double **values, int *count) {
    *values = SL_NEW(pool, double, strlen(text) / 2 + 1);
    *count = 0;
    SL_TRY(pool->error->status);
    for (size_t length = 0; *text; text += length ? length : 1) {
        /* A spreadsheet's #N/A or #REF! is no comment. */
        const bool fault =
            *text == '#' && isupper((unsigned char)text[1]) && !islower((unsigned char)text[2]);
        length = strcspn(text, fault ? ",; \r\n" : *text == '#' ? "\r\n" : BETWEEN);
        if ((*text == '#' && !fault) || length == 0)
            continue;
        (*values)[*count] = leading_number(text, length);
        if (!isfinite((*values)[(*count)++]))
            SL_REFUSE(pool->error, status, "%s holds \"%.*s\", which is not a number", what,
                      length < 20 ? (int)length : 20, text);
    }
    return SL_OK;
}
