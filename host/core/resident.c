#include "core/resident.h"

#include <malloc.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BASE = 100 << 20, /* more than Python, NumPy and our libraries take as they start */
    /* Between two claims the libraries page in code, compile kernels and fill buffers. */
    HEADROOM = 16 << 20,
    HEADROOM_A_THREAD = 1 << 20,
    UNCHECKED = 1 << 18 /* small claims share one look at the kernel's count */
};

static _Thread_local sl_resident_limit current;
static _Thread_local size_t unchecked;

static size_t resident_bytes(void) {
    char text[128] = "", *pages = text;
    FILE *file = fopen("/proc/self/statm", "re");
    if (file && fgets(text, sizeof text, file))
        strtoul(text, &pages, 10); /* the first number is the virtual size */
    if (file)
        fclose(file);
    return strtoul(pages, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static size_t beyond(size_t bytes, size_t part) {
    return bytes > part ? bytes - part : 0;
}

static size_t counted_bytes(void) {
    return beyond(resident_bytes(), current.exempt) + HEADROOM +
           (size_t)HEADROOM_A_THREAD * omp_get_max_threads();
}

size_t sl_resident_of_caller(void) {
    malloc_trim(0);
    return beyond(resident_bytes(), BASE);
}

void sl_resident_set(sl_resident_limit limit) {
    current = limit;
}

bool sl_resident_is_limited(void) {
    return current.limit > 0;
}

size_t sl_resident_held(void) {
    if (!current.limit)
        return 0;
    malloc_trim(0); /* freed memory stays resident until it is handed back */
    return counted_bytes();
}

sl_status sl_resident_claim(sl_error *error, size_t bytes) {
    if (!current.limit || (bytes < UNCHECKED && (unchecked += bytes) < UNCHECKED))
        return SL_OK;
    unchecked = 0;
    if (bytes <= beyond(current.limit, counted_bytes()))
        return SL_OK;
    const double need = (double)sl_resident_held() + (double)bytes;
    return need <= (double)current.limit
               ? SL_OK
               : sl_refuse_memory(error, "this", need, "cpu", (double)current.limit);
}

sl_status sl_refuse_memory(sl_error *error, const char *what, double need, const char *device,
                           double limit) {
    SL_REFUSE(error, SL_NO_MEMORY,
              "%s needs %.3g GB or more on %s, and the limit is %.3g GB (see --memory)", what,
              1e-9 * need, device, 1e-9 * limit);
}
