#include "io/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void unmap(void *thing) {
    const sl_bytes *bytes = thing;
    munmap((void *)bytes->data, bytes->size);
}

static sl_status map_open_file(sl_error *error, int file, const char *path, sl_bytes *bytes) {
    struct stat facts;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode))
        SL_REFUSE(error, SL_BAD_INPUT, "%s is not a regular file", path);
    if (facts.st_size == 0)
        SL_REFUSE(error, SL_BAD_INPUT, "%s is empty", path);
    void *data = mmap(NULL, facts.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        SL_REFUSE(error, SL_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    *bytes = (sl_bytes){data, facts.st_size};
    return SL_OK;
}

sl_status sl_file_map(sl_pool *pool, const char *path, sl_bytes *bytes) {
    sl_bytes *mapped = SL_NEW(pool, sl_bytes, 1);
    SL_TRY(pool->error->status);
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "cannot open %s: %s", path, strerror(errno));
    const sl_status status = map_open_file(pool->error, file, path, mapped);
    close(file);
    SL_TRY(status);
    *bytes = *mapped;
    sl_own(pool, unmap, mapped);
    return pool->error->status;
}

bool sl_file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool sl_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot + 1, extension) == 0;
}

sl_status sl_refuse_convertible(sl_error *error, const char *path) {
    static const char *const EXTENSIONS[] = {"pkl", "pt", "pth", "bin", "mat", "mrd", "nii", "gz"};
    for (size_t i = 0; i < sizeof EXTENSIONS / sizeof *EXTENSIONS; i++)
        if (sl_has_extension(path, EXTENSIONS[i]) && sl_file_exists(path))
            SL_REFUSE(error, SL_BAD_INPUT, "convert this file first: sightline-convert '%s' DIR",
                      path);
    return SL_OK;
}

bool sl_is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool sl_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static int is_shown(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

sl_status sl_folder_list(sl_pool *pool, const char *folder, const char ***paths, int *count) {
    struct dirent **entries = NULL;
    *count = scandir(folder, &entries, is_shown, by_bytes);
    if (*count < 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "cannot list %s: %s", folder, strerror(errno));
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    *paths = SL_NEW(pool, const char *, *count);
    for (int i = 0; i < *count; i++) {
        if (*paths)
            (*paths)[i] = sl_format(pool, "%s%s%s", folder, slash, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return pool->error->status;
}

/* The parts, then the rest of the file if there is one. */
static sl_status digest(sl_error *error, const sl_bytes *parts, int count, FILE *file,
                        sl_hash *hash) {
    unsigned char sum[32] = {0}, piece[1 << 16];
    EVP_MD_CTX *state = EVP_MD_CTX_new();
    bool good = state && EVP_DigestInit_ex(state, EVP_sha256(), NULL);
    for (int i = 0; good && i < count; i++)
        good = EVP_DigestUpdate(state, parts[i].data, parts[i].size);
    for (size_t size = 0; good && file && (size = fread(piece, 1, sizeof piece, file));)
        good = EVP_DigestUpdate(state, piece, size);
    good = good && EVP_DigestFinal_ex(state, sum, NULL);
    EVP_MD_CTX_free(state);
    if (!good)
        SL_REFUSE(error, SL_NO_MEMORY, "OpenSSL could not compute a SHA-256");
    for (size_t i = 0; i < sizeof sum; i++)
        snprintf(hash->text + 2 * i, 3, "%02x", sum[i]);
    return SL_OK;
}

sl_status sl_sha256(sl_error *error, const sl_bytes *parts, int count, sl_hash *hash) {
    return digest(error, parts, count, NULL, hash);
}

sl_status sl_file_sha256(sl_error *error, const char *path, sl_hash *hash) {
    FILE *file = fopen(path, "rbe");
    if (!file || (digest(error, NULL, 0, file, hash) == SL_OK && ferror(file)))
        sl_fail(error, SL_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return error->status;
}
