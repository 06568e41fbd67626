/* A call that may run on a thread of its own while its caller goes on. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Begin with zeros. */
typedef struct {
    pthread_t thread;
    bool is_running;
} sl_errand;

/* Without `aside`, or if there is no thread to be had, the work is done before this returns. */
static inline void sl_errand_start(sl_errand *e, bool aside, void *(*work)(void *), void *input) {
    e->is_running = aside && pthread_create(&e->thread, NULL, work, input) == 0;
    if (!e->is_running)
        work(input);
}

/* Whether the work is done. With `wait`, it is. */
static inline bool sl_errand_finish(sl_errand *e, bool wait) {
    if (e->is_running)
        e->is_running = (wait ? pthread_join : pthread_tryjoin_np)(e->thread, NULL) != 0;
    return !e->is_running;
}
