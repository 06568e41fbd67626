#include "sweep/reader.h"

#include "api/scan.h"
#include "io/store.h"
#include "options/resolve.h"
#include "sweep/screen.h"

#include <string.h>

typedef struct {
    const sl_index *index;
    sl_read_slice slice;
    bool inspects;
    sl_errand errand;
} reading;

struct sl_reader {
    sl_queue *queue;
    reading *ring;
    reading hashing; /* of the input after the newest slice's */
    int size, first, count;
};

static void *hash_input(void *thing) {
    const reading *r = thing;
    sl_index_hash(&(sl_error){0}, r->index, r->slice.input); /* its slices will say why it failed */
    return NULL;
}

static sl_status load(const sl_index *index, sl_read_slice *at) {
    SL_SCOPED_POOL(pool, &at->unread);
    const char *path = index->plan->inputs[at->input].path;
    const sl_indexed *indexed = &index->inputs[at->input];
    sl_settings *s = SL_NEW(&pool, sl_settings, 1);
    sl_volume volume;
    SL_TRY(sl_index_hash(pool.error, index, at->input));
    SL_TRY(pool.error->status);
    *s = index->plan->context->settings;
    s->slice = at->number;
    SL_TRY(sl_volume_open(&pool, path, s->kind, s->axes, &volume));
    if (sl_scan_prepare(pool.error, &volume, indexed->hash, s, &at->scan) != SL_OK)
        at->is_blank = sl_judge_slice(&volume, at->number) == SL_SLICE_BLANK;
    if (strcmp(sl_file_stamp(&(sl_error){0}, volume.data_path).text, indexed->stamp.text) == 0)
        return pool.error->status;
    at->unread = (sl_error){0};
    at->is_blank = false;
    SL_REFUSE(pool.error, SL_BAD_INPUT, "%s changed during the sweep", path);
}

static void *read_slice(void *thing) {
    reading *r = thing;
    const sl_modality *modality = sl_modality_of(&r->index->plan->context->settings);
    if (load(r->index, &r->slice) == SL_OK && r->inspects && modality->inspect)
        modality->inspect(r->slice.scan);
    return NULL;
}

static void hash_ahead(sl_reader *reader, int input) {
    const sl_index *index = reader->queue->index;
    reading *h = &reader->hashing;
    if (input <= h->slice.input || input == index->plan->input_count ||
        !index->inputs[input].is_late || !sl_errand_finish(&h->errand, false))
        return;
    *h = (reading){index, {input}};
    sl_errand_start(&h->errand, true, hash_input, h);
}

static void start_reading(sl_reader *reader) {
    const sl_index *index = reader->queue->index;
    const bool aside = reader->size > 1;
    for (int input = 0, position = 0;
         reader->count < reader->size && sl_queue_take(reader->queue, &input, &position);) {
        reading *r = &reader->ring[(reader->first + reader->count++) % reader->size];
        *r = (reading){
            index, {input, position, sl_input_slice(&index->plan->inputs[input], position)}, aside};
        sl_errand_start(&r->errand, aside, read_slice, r);
        hash_ahead(reader, input + 1);
    }
}

static sl_read_slice take_oldest(sl_reader *reader) {
    reading *r = &reader->ring[reader->first];
    reader->first = (reader->first + 1) % reader->size;
    reader->count--;
    sl_errand_finish(&r->errand, true);
    return r->slice;
}

bool sl_reader_take(sl_reader *reader, sl_read_slice *slice) {
    start_reading(reader);
    if (reader->count == 0 || sl_queue_is_stopped(reader->queue))
        return false;
    *slice = take_oldest(reader);
    return true;
}

static void close_reader(void *thing) {
    sl_reader *reader = thing;
    while (reader->count)
        sl_scan_free(take_oldest(reader).scan);
    sl_errand_finish(&reader->hashing.errand, true);
}

sl_reader *sl_reader_new(sl_pool *pool, sl_queue *queue, int ahead) {
    reading *ring = SL_NEW(pool, reading, ahead + 1);
    sl_reader *reader = SL_NEW(pool, sl_reader, 1);
    if (!reader)
        return NULL;
    *reader = (sl_reader){queue, ring, .size = ahead + 1};
    return sl_own(pool, close_reader, reader) ? reader : NULL;
}
