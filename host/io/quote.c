#include "io/quote.h"

#include <string.h>

enum { LONGEST_ESCAPE = 18 };

/* special[i] becomes escapes[i], or past their end `lead` and itself. */
static const char *escape(sl_pool *pool, const char *text, const char *special,
                          const char *const *escapes, size_t count, const char *lead) {
    char *quoted = SL_NEW(pool, char, LONGEST_ESCAPE *strlen(text) + 1), *end = quoted;
    for (; end && *text; text++) {
        const char *at = strchr(special, *text);
        if (at && (size_t)(at - special) < count) {
            end = stpcpy(end, escapes[at - special]);
        } else {
            end = stpcpy(end, at ? lead : "");
            *end++ = *text;
        }
    }
    return quoted ? quoted : "";
}

const char *sl_quote_html(sl_pool *pool, const char *text) {
    return escape(pool, text, "&<>\"'",
                  (const char *[]){"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"}, 5, "");
}

const char *sl_quote_latex(sl_pool *pool, const char *text) {
    static const char *const ESCAPES[] = {"\\textbackslash{}",
                                          "\\textasciitilde{}",
                                          "\\textasciicircum{}",
                                          "\\textless{}",
                                          "\\textgreater{}",
                                          "\\textbar{}",
                                          "{[}",
                                          "{-}",
                                          " ",
                                          " "};
    return escape(pool, text, "\\~^<>|[-\n\r#$%&_{}", ESCAPES, sizeof ESCAPES / sizeof *ESCAPES,
                  "\\");
}

const char *sl_quote_markdown(sl_pool *pool, const char *text) {
    return escape(pool, text, "\n\r\\`*_[]<>|&~$", (const char *[]){" ", " "}, 2, "\\");
}

const char *sl_quote_shell(sl_pool *pool, const char *text) {
    static const char PLAIN[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@";
    if (*text && !text[strspn(text, PLAIN)])
        return text;
    return sl_format(pool, "'%s'", escape(pool, text, "'", (const char *[]){"'\\''"}, 1, ""));
}

const char *sl_quote_csv(sl_pool *pool, const char *text, const char *guard) {
    text = sl_format(pool, "%s%s", *text && strchr("=+-@\t\r", *text) ? guard : "", text);
    return strpbrk(text, ",;\"\r\n")
               ? sl_format(pool, "\"%s\"", escape(pool, text, "\"", NULL, 0, "\""))
               : text;
}
