#include "io/output.h"

#include <errno.h>
#include <libgen.h>
#include <pthread.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The staged files of every thread. Files appear under the lock, and are published under it. */
static LIST_HEAD(, sl_staged) all_staged = LIST_HEAD_INITIALIZER(all_staged);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static const char *parent_of(sl_pool *pool, const char *path) {
    const char *copy = sl_format(pool, "%s", path);
    return *copy ? dirname((char *)copy) : ".";
}

sl_status sl_folder_check(sl_error *error, const char *folder) {
    SL_SCOPED_POOL(pool, error);
    if (!*folder)
        SL_REFUSE(error, SL_BAD_SETTING, "the output folder has an empty name");
    const char *nearest = folder;
    struct stat facts;
    while (stat(nearest, &facts) != 0) {
        if ((errno != ENOENT && errno != ENOTDIR) || strcmp(nearest, ".") == 0)
            SL_REFUSE(error, SL_WRITE_FAILED, "cannot write to %s: %s", folder, strerror(errno));
        nearest = parent_of(&pool, nearest);
    }
    if (!S_ISDIR(facts.st_mode))
        SL_REFUSE(error, SL_WRITE_FAILED, "cannot write to %s: %s is a file", folder, nearest);
    if (access(nearest, W_OK | X_OK) != 0)
        SL_REFUSE(error, SL_WRITE_FAILED, "cannot write to %s: %s", folder, strerror(errno));
    return error->status;
}

static sl_status make_folders(sl_pool *pool, const char *folder) {
    for (size_t end = 1; end <= strlen(folder); end++) {
        if (folder[end] != '/' && folder[end] != '\0')
            continue;
        const char *part = sl_format(pool, "%.*s", (int)end, folder);
        if (mkdir(part, 0777) != 0 && !sl_file_exists(part))
            SL_REFUSE(pool->error, SL_WRITE_FAILED, "cannot create %s: %s", part, strerror(errno));
    }
    return pool->error->status;
}

static void discard(void *thing) {
    sl_staged *staged = thing;
    if (staged->stream)
        fclose(staged->stream);
    unlink(staged->partial);
    pthread_mutex_lock(&lock);
    LIST_REMOVE(staged, link);
    pthread_mutex_unlock(&lock);
}

void sl_abandon_output(void) {
    const sl_staged *staged = NULL;
    pthread_mutex_lock(&lock); /* for good */
    LIST_FOREACH(staged, &all_staged, link) {
        unlink(staged->partial);
    }
}

sl_staged *sl_stage(sl_pool *pool, const char *folder, const char *name) {
    sl_staged *staged = SL_NEW(pool, sl_staged, 1);
    unsigned long long tag = 0; /* process numbers repeat across the nodes of a cluster */
    if (!staged || make_folders(pool, folder) != SL_OK)
        return NULL;
    const bool tagged = getrandom(&tag, sizeof tag, 0) == sizeof tag;
    *staged = (sl_staged){pool->error, sl_format(pool, "%s/%s", folder, name),
                          sl_format(pool, "%s/.%016llx.partial", folder, tag)};
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&all_staged, staged, link);
    staged->stream = tagged ? fopen(staged->partial, "wbxe") : NULL;
    if (!staged->stream)
        sl_fail(pool->error, SL_WRITE_FAILED, "cannot write %s: %s", staged->path, strerror(errno));
    pthread_mutex_unlock(&lock);
    return sl_own(pool, discard, staged) && staged->stream ? staged : NULL;
}

static sl_status close_durably(sl_staged *staged) {
    FILE *stream = staged->stream;
    if (!stream)
        return staged->error->status;
    errno = EIO;
    if (ferror(stream)) /* the cause of an earlier failure is lost, so provoke it again */
        fputc(0, stream);
    const bool written = fflush(stream) == 0 && !ferror(stream) && fsync(fileno(stream)) == 0;
    staged->stream = NULL;
    if (fclose(stream) != 0 || !written)
        SL_REFUSE(staged->error, SL_WRITE_FAILED, "cannot write %s: %s", staged->path,
                  strerror(errno));
    return staged->error->status;
}

static sl_status replace(sl_staged *const *staged, int count, const char *const *stale) {
    if (count > 1 || (stale && *stale))
        unlink(staged[count - 1]->path);
    for (; stale && *stale; stale++)
        if (unlink(*stale) != 0 && errno != ENOENT)
            SL_REFUSE(staged[0]->error, SL_WRITE_FAILED, "cannot remove %s: %s", *stale,
                      strerror(errno));
    for (int i = 0; i < count; i++)
        if (rename(staged[i]->partial, staged[i]->path) != 0)
            SL_REFUSE(staged[i]->error, SL_WRITE_FAILED, "cannot write %s: %s", staged[i]->path,
                      strerror(errno));
    return SL_OK;
}

sl_status sl_publish(sl_staged *const *staged, int count, const char *const *stale) {
    for (int i = 0; i < count; i++)
        SL_TRY(close_durably(staged[i]));
    pthread_mutex_lock(&lock);
    const sl_status status = replace(staged, count, stale);
    pthread_mutex_unlock(&lock);
    return status;
}

sl_status sl_folder_replace(sl_error *error, const char *folder, const sl_named_bytes *files,
                            int count, const char *const *stale) {
    SL_SCOPED_POOL(pool, error);
    SL_TRY(sl_folder_check(error, folder));
    sl_staged **staged = SL_NEW(&pool, sl_staged *, count);
    SL_TRY(error->status);
    for (int i = 0; i < count; i++) {
        if (!(staged[i] = sl_stage(&pool, folder, files[i].name)))
            return error->status;
        fwrite(files[i].bytes.data, 1, files[i].bytes.size, staged[i]->stream);
    }
    return sl_publish(staged, count, stale);
}

sl_status sl_folder_write(sl_error *error, const char *folder, const sl_named_bytes *files,
                          int count) {
    return sl_folder_replace(error, folder, files, count, NULL);
}

sl_status sl_text_write(sl_error *error, const char *folder, const char *name, const char *text) {
    SL_TRY(error->status);
    return sl_folder_write(error, folder,
                           &(sl_named_bytes){name, {(const unsigned char *)text, strlen(text)}}, 1);
}
