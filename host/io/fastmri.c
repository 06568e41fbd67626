#include "io/fastmri.h"

#include <hdf5.h>
#include <pthread.h>
#include <string.h>

enum { MOST_HEADER = 1 << 24 };

/* Most builds of HDF5 are not safe in threads. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void unlock(const int *unused) {
    pthread_mutex_unlock(&lock);
}

#define LOCKED                                                                                     \
    const int locked_ __attribute__((cleanup(unlock), unused)) = pthread_mutex_lock(&lock);        \
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL)

static void close_handle(void *handle) {
    LOCKED;
    H5Idec_ref(*(hid_t *)handle);
}

static hid_t own(sl_pool *pool, hid_t id) {
    hid_t *handle = SL_NEW(pool, hid_t, 1);
    if (!handle || id < 0) {
        close_handle(&id);
        return H5I_INVALID_HID;
    }
    *handle = id;
    return sl_own(pool, close_handle, handle) ? id : H5I_INVALID_HID;
}

static sl_status read_header(sl_error *error, hid_t file, sl_fastmri *f) {
    SL_SCOPED_POOL(pool, error);
    if (H5Lexists(file, "ismrmrd_header", H5P_DEFAULT) <= 0)
        return SL_OK;
    const hid_t header = own(&pool, H5Dopen2(file, "ismrmrd_header", H5P_DEFAULT));
    const hid_t type = own(&pool, H5Dget_type(header));
    const bool varies = H5Tis_variable_str(type) > 0;
    const bool text = H5Tget_class(type) == H5T_STRING && H5Tget_size(type) < MOST_HEADER &&
                      H5Sget_simple_extent_npoints(own(&pool, H5Dget_space(header))) == 1;
    char *fixed = SL_NEW(&pool, char, text ? H5Tget_size(type) + 1 : 1), *varying = NULL;
    if (!text || !fixed ||
        H5Dread(header, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, varies ? (void *)&varying : fixed) < 0)
        SL_REFUSE(error, SL_BAD_INPUT, "the ismrmrd_header of %s is not one string", f->path);
    sl_ismrmrd_parse(error, varying ? varying : fixed, f->path, &f->encoding);
    H5free_memory(varying);
    return error->status;
}

sl_status sl_fastmri_open(sl_pool *pool, const char *path, sl_fastmri *f) {
    LOCKED;
    SL_SCOPED_POOL(scratch, pool->error);
    const hid_t access = own(&scratch, H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_file_locking(access, false, true); /* shared file systems often have no locks */
    const hid_t file = own(pool, H5Fopen(path, H5F_ACC_RDONLY, access));
    if (file < 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "%s is not an HDF5 file, or is cut short", path);
    *f =
        (sl_fastmri){path, own(pool, H5Dopen2(file, "kspace", H5P_DEFAULT)), {.element = {'c', 8}}};
    if (f->dataset < 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT,
                  "%s has no dataset named kspace; if it is ISMRMRD or MATLAB, run: "
                  "sightline-convert %s DIR",
                  path, path);
    const hid_t type = own(&scratch, H5Dget_type(f->dataset)),
                space = own(&scratch, H5Dget_space(f->dataset));
    if (H5Tget_class(type) != H5T_COMPOUND || H5Tget_member_index(type, "r") < 0 ||
        H5Tget_member_index(type, "i") < 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "the kspace of %s is not complex", path);
    hsize_t sizes[H5S_MAX_RANK];
    f->array.axes = H5Sget_simple_extent_dims(space, sizes, NULL);
    if (f->array.axes != 3 && f->array.axes != 4)
        SL_REFUSE(
            pool->error, SL_BAD_INPUT,
            "the kspace of %s has %d axes, not [slice, coil, readout, phase] with or without coils",
            path, f->array.axes);
    for (int axis = 0; axis < f->array.axes; axis++)
        f->array.shape[axis] = sizes[axis];
    return read_header(pool->error, file, f);
}

sl_status sl_fastmri_read(sl_error *error, const sl_fastmri *f, int slice, float *to) {
    LOCKED;
    SL_SCOPED_POOL(pool, error);
    const size_t *shape = f->array.shape;
    const hsize_t start[4] = {slice}, sizes[4] = {1, shape[1], shape[2], shape[3]};
    const hid_t pair = own(&pool, H5Tcreate(H5T_COMPOUND, 2 * sizeof(float)));
    const hid_t stored = own(&pool, H5Dget_space(f->dataset));
    const hid_t wanted = own(&pool, H5Screate_simple(f->array.axes, sizes, NULL));
    if (H5Tinsert(pair, "r", 0, H5T_NATIVE_FLOAT) < 0 ||
        H5Tinsert(pair, "i", sizeof(float), H5T_NATIVE_FLOAT) < 0 ||
        H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, sizes, NULL) < 0 ||
        H5Dread(f->dataset, pair, wanted, stored, H5P_DEFAULT, to) < 0)
        SL_REFUSE(error, SL_BAD_INPUT,
                  "slice %d of %s is damaged, or compressed by a filter other than gzip", slice,
                  f->path);
    return SL_OK;
}

sl_status sl_fastmri_encode(sl_pool *pool, const float *values, const size_t shape[3],
                            sl_bytes *bytes) {
    LOCKED;
    SL_SCOPED_POOL(scratch, pool->error);
    const hid_t access = own(&scratch, H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_core(access, 1 << 20, false);
    const hid_t file =
        own(&scratch, H5Fcreate("sightline-volume-in-memory", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    const hid_t space =
        own(&scratch, H5Screate_simple(3, (hsize_t[]){shape[0], shape[1], shape[2]}, NULL));
    const hid_t data = own(&scratch, H5Dcreate2(file, "reconstruction", H5T_IEEE_F32LE, space,
                                                H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    const bool written =
        H5Dwrite(data, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0 &&
        H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0;
    const ssize_t size = written ? H5Fget_file_image(file, NULL, 0) : -1;
    unsigned char *image = size > 0 ? sl_alloc(pool, size, 1) : NULL;
    if (!image || H5Fget_file_image(file, image, size) != size)
        SL_REFUSE(pool->error, SL_NO_MEMORY, "HDF5 could not encode the volume");
    *bytes = (sl_bytes){image, size};
    return SL_OK;
}
