#include "io/ismrmrd.h"

#include "core/portable.h"

#include <expat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HEIGHT, WIDTH, LINES, CENTRE, MAXIMUM, FIELDS };
static const char *const PATHS[FIELDS] = {
    "/ismrmrdHeader/encoding/reconSpace/matrixSize/x",
    "/ismrmrdHeader/encoding/reconSpace/matrixSize/y",
    "/ismrmrdHeader/encoding/encodedSpace/matrixSize/y",
    "/ismrmrdHeader/encoding/encodingLimits/kspace_encoding_step_1/center",
    "/ismrmrdHeader/encoding/encodingLimits/kspace_encoding_step_1/maximum"};

/* The path and the text are cut short where they would overflow; ours are far shorter. */
typedef struct {
    char path[512], text[64];
    long values[FIELDS];
} reader;

static void open_element(void *user, const char *name, const char **attributes) {
    reader *r = user;
    const char *colon = strrchr(name, ':');
    const size_t used = strlen(r->path);
    snprintf(r->path + used, sizeof r->path - used, "/%s", colon ? colon + 1 : name);
    *r->text = 0;
}

static void add_text(void *user, const char *text, int length) {
    reader *r = user;
    const size_t used = strlen(r->text);
    for (; !used && length > 0 && strchr(" \t\r\n", *text); length--)
        text++;
    snprintf(r->text + used, sizeof r->text - used, "%.*s", length, text);
}

static void close_element(void *user, const char *name) {
    reader *r = user;
    for (int i = 0; i < FIELDS; i++)
        if (r->values[i] < 0 && strcmp(r->path, PATHS[i]) == 0)
            r->values[i] = SL_MIN(strtol(r->text, NULL, 10), 1 << 20);
    char *slash = strrchr(r->path, '/');
    if (slash)
        *slash = 0;
}

sl_status sl_ismrmrd_parse(sl_error *error, const char *xml, const char *path, sl_encoding *e) {
    reader r = {.values = {-1, -1, -1, -1, -1}};
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser)
        SL_REFUSE(error, SL_NO_MEMORY, "out of memory");
    XML_SetUserData(parser, &r);
    XML_SetElementHandler(parser, open_element, close_element);
    XML_SetCharacterDataHandler(parser, add_text);
    if (XML_Parse(parser, xml, (int)strlen(xml), 1) != XML_STATUS_OK)
        sl_fail(error, SL_BAD_INPUT, "%s has a damaged ismrmrd_header: %s", path,
                XML_ErrorString(XML_GetErrorCode(parser)));
    XML_ParserFree(parser);
    const long *v = r.values;
    *e = (sl_encoding){(int)SL_MAX(v[HEIGHT], 0), (int)SL_MAX(v[WIDTH], 0)};
    if (v[LINES] > 0 && v[CENTRE] >= 0 && v[MAXIMUM] > 0) {
        e->first_line = (int)(v[LINES] / 2 - v[CENTRE]);
        e->end_line = (int)(e->first_line + v[MAXIMUM] + 1);
    }
    return error->status;
}

const char *sl_ismrmrd_header(sl_pool *pool, int height, int width, sl_encoding e) {
    const int end = e.end_line > 0 ? e.end_line : width;
    return sl_format(
        pool,
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n"
        "<ismrmrdHeader xmlns=\"http://www.ismrm.org/ISMRMRD\"><encoding>\n"
        "<encodedSpace><matrixSize><x>%d</x><y>%d</y><z>1</z></matrixSize></encodedSpace>\n"
        "<reconSpace><matrixSize><x>%d</x><y>%d</y><z>1</z></matrixSize></reconSpace>\n"
        "<encodingLimits><kspace_encoding_step_1><minimum>0</minimum><maximum>%d</maximum>"
        "<center>%d</center></kspace_encoding_step_1></encodingLimits>\n"
        "<trajectory>cartesian</trajectory>\n</encoding></ismrmrdHeader>\n",
        height, width, e.height ? e.height : height, e.width ? e.width : width,
        end - e.first_line - 1, width / 2 - e.first_line);
}
