#include "protocol/tuning.h"

#include "io/store.h"

static const char TEXT[] =
#define TUNED(type, name, ...) #name "=" #__VA_ARGS__ "\n"
#include "protocol/tuning.def"
#undef TUNED
    ;

sl_hash sl_tuning_hash(sl_error *error) {
    return sl_text_hash(error, TEXT);
}
