#include "io/fastmri.h"

#include "core/statistics.h"
#include "io/predictions.h"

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

static bool has_parts(hid_t type, const char *real, const char *imaginary) {
    return H5Tget_member_index(type, real) >= 0 && H5Tget_member_index(type, imaginary) >= 0;
}

static sl_dataset open_complex(sl_pool *pool, hid_t file, const char *name) {
    SL_SCOPED_POOL(scratch, pool->error);
    sl_dataset d = {own(pool, H5Dopen2(file, name, H5P_DEFAULT)), .array.element = {'c', 8}};
    const hid_t type = own(&scratch, H5Dget_type(d.id));
    hsize_t sizes[H5S_MAX_RANK];
    d.is_matlab = has_parts(type, "real", "imag");
    d.array.axes = H5Sget_simple_extent_dims(own(&scratch, H5Dget_space(d.id)), sizes, NULL);
    if (!(d.is_matlab || has_parts(type, "r", "i")) || d.array.axes < 0 ||
        d.array.axes > SL_MAX_AXES)
        return (sl_dataset){H5I_INVALID_HID};
    for (int axis = 0; axis < d.array.axes; axis++)
        d.array.shape[axis] = sizes[axis];
    return d;
}

static sl_status find_kspace(sl_pool *pool, hid_t file, sl_fastmri *f) {
    f->kspace = open_complex(pool, file, "kspace");
    if (f->kspace.id >= 0)
        return SL_OK;
    if (H5Lexists(file, "kspace", H5P_DEFAULT) > 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "the kspace of %s is not complex", f->path);
    int found = 0;
    char name[256];
    for (hsize_t i = 0; H5Lget_name_by_idx(file, ".", H5_INDEX_NAME, H5_ITER_INC, i, name,
                                           sizeof name, H5P_DEFAULT) >= 0;
         i++) {
        const sl_dataset one = open_complex(pool, file, name);
        if (one.id >= 0 && strcmp(name, "calibration") != 0 && found++ == 0)
            f->kspace = one;
    }
    if (found != 1)
        SL_REFUSE(pool->error, SL_BAD_INPUT,
                  "%s has no dataset named kspace, and %d other complex ones; if it is ISMRMRD or "
                  "MATLAB, run: sightline-convert %s DIR",
                  f->path, found, f->path);
    return SL_OK;
}

sl_status sl_fastmri_open(sl_pool *pool, const char *path, sl_fastmri *f) {
    LOCKED;
    SL_SCOPED_POOL(scratch, pool->error);
    const hid_t access = own(&scratch, H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_file_locking(access, false, true); /* shared file systems often have no locks */
    const hid_t file = own(pool, H5Fopen(path, H5F_ACC_RDONLY, access));
    if (file < 0)
        SL_REFUSE(pool->error, SL_BAD_INPUT, "%s is not an HDF5 file, or is cut short", path);
    *f = (sl_fastmri){path, .calibration = open_complex(pool, file, "calibration")};
    SL_TRY(find_kspace(pool, file, f));
    return read_header(pool->error, file, f);
}

bool sl_dataset_read(sl_error *error, const sl_dataset *d, const size_t *start, const size_t *sizes,
                     float *to) {
    LOCKED;
    SL_SCOPED_POOL(pool, error);
    hsize_t first[SL_MAX_AXES], counts[SL_MAX_AXES];
    for (int axis = 0; axis < d->array.axes; axis++) {
        first[axis] = start[axis];
        counts[axis] = sizes[axis];
    }
    const hid_t pair = own(&pool, H5Tcreate(H5T_COMPOUND, 2 * sizeof(float)));
    const hid_t stored = own(&pool, H5Dget_space(d->id));
    const hid_t wanted = own(&pool, H5Screate_simple(d->array.axes, counts, NULL));
    return H5Tinsert(pair, d->is_matlab ? "real" : "r", 0, H5T_NATIVE_FLOAT) >= 0 &&
           H5Tinsert(pair, d->is_matlab ? "imag" : "i", sizeof(float), H5T_NATIVE_FLOAT) >= 0 &&
           H5Sselect_hyperslab(stored, H5S_SELECT_SET, first, NULL, counts, NULL) >= 0 &&
           H5Dread(d->id, pair, wanted, stored, H5P_DEFAULT, to) >= 0;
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

/* Its sizes on the stored axes, and their number; 0 on failure. */
static int open_predictions(sl_pool *pool, const char *path, hid_t *data, hsize_t *sizes) {
    if (!sl_file_exists(path)) {
        sl_fail(pool->error, SL_BAD_INPUT, "there is no prediction %s", path);
        return 0;
    }
    const hid_t access = own(pool, H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_file_locking(access, false, true);
    *data = own(pool, H5Dopen2(own(pool, H5Fopen(path, H5F_ACC_RDONLY, access)), "reconstruction",
                               H5P_DEFAULT));
    const int axes = H5Sget_simple_extent_dims(own(pool, H5Dget_space(*data)), sizes, NULL);
    const H5T_class_t kind = H5Tget_class(own(pool, H5Dget_type(*data)));
    if ((axes == 3 || (axes == 4 && sizes[1] == 1)) && (kind == H5T_FLOAT || kind == H5T_INTEGER))
        return axes;
    sl_fail(pool->error, SL_BAD_INPUT,
            "%s is not an HDF5 file with a real dataset reconstruction [slice, height, width]",
            path);
    return 0;
}

sl_status sl_predictions_shape(sl_error *error, const char *path, size_t shape[3]) {
    LOCKED;
    SL_SCOPED_POOL(pool, error);
    hid_t data = H5I_INVALID_HID;
    hsize_t sizes[H5S_MAX_RANK] = {0};
    const int axes = open_predictions(&pool, path, &data, sizes);
    for (int i = 0; axes && i < 3; i++)
        shape[i] = sizes[i ? axes - 3 + i : 0];
    return error->status;
}

float *sl_predicted_picture(sl_pool *pool, const char *path, int slice, sl_shape picture) {
    LOCKED;
    SL_SCOPED_POOL(scratch, pool->error);
    hid_t data = H5I_INVALID_HID;
    hsize_t sizes[H5S_MAX_RANK] = {0}, first[4] = {slice}, counts[4] = {1, 1}, place[2];
    const hsize_t wanted[] = {picture.height, picture.width};
    const int axes = open_predictions(&scratch, path, &data, sizes);
    float *values = axes ? SL_NEW(pool, float, sl_pixels(picture)) : NULL;
    if (!values)
        return NULL;
    for (int i = 0, axis = axes - 2; i < 2; i++, axis++) {
        counts[axis] = SL_MIN(sizes[axis], wanted[i]);
        first[axis] = (sizes[axis] - counts[axis]) / 2;
        place[i] = (wanted[i] - counts[axis]) / 2;
    }
    const hid_t from = own(&scratch, H5Dget_space(data)),
                to = own(&scratch, H5Screate_simple(2, wanted, NULL));
    if (H5Sselect_hyperslab(from, H5S_SELECT_SET, first, NULL, counts, NULL) < 0 ||
        H5Sselect_hyperslab(to, H5S_SELECT_SET, place, NULL, counts + axes - 2, NULL) < 0 ||
        H5Dread(data, H5T_NATIVE_FLOAT, to, from, H5P_DEFAULT, values) < 0)
        sl_fail(pool->error, SL_BAD_INPUT, "slice %d of %s is damaged", slice, path);
    else if (sl_first_nonfinite(values, sl_pixels(picture)) < sl_pixels(picture))
        sl_fail(pool->error, SL_BAD_INPUT, "slice %d of %s holds NaN or infinity", slice, path);
    return pool->error->status == SL_OK ? values : NULL;
}
