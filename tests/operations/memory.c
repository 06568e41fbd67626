#include "tests/support/support.h"

#include <string.h>

/* More than a GPU stages at once, from a buffer that changes as soon as each call returns. */
TEST(an_upload_has_read_the_host_when_it_returns) {
    enum { COUNT = 9 << 20, PARTS = 2 };
    int *host = NEW(int, COUNT), *device = SL_DEVICE_NEW(pool, backend, int, (size_t)PARTS *COUNT);
    expect_no_error();
    for (size_t part = 0; part < PARTS; part++) {
        for (size_t i = 0; i < COUNT; i++)
            host[i] = (int)(part * COUNT + i);
        SL_DO(backend, upload, device + part * COUNT, host, COUNT * sizeof *host);
    }
    memset(host, 0, COUNT * sizeof *host);
    const int *found = to_host(device, (size_t)PARTS * COUNT, sizeof *found);
    int wrong = 0;
    for (int i = 0; i < PARTS * COUNT; i++)
        wrong += found[i] != i;
    assert_int_equal(wrong, 0);
}

TEST(work_on_a_block_is_done_before_the_block_serves_again) {
    const array x = random_array(100, 0, 1), y = random_array(100, 0, 1);
    float *found[] = {blank(x.count), blank(x.count)};
    for (int i = 0; i < 2; i++) {
        SL_SCOPED_POOL(brief, pool->error);
        const float *block =
            sl_to_device(&brief, backend, (i ? y : x).host, x.count, sizeof *block);
        SL_DO(backend, combine, found[i], x.count, SL_SUM({1, block}));
    }
    EXPECT_DEVICE(found[0], widened(x.host, x.count), x.count, 0);
    EXPECT_DEVICE(found[1], widened(y.host, y.count), y.count, 0);
}

TEST(fetches_arrive_by_the_next_wait_and_a_cancelled_one_harms_none) {
    enum { COUNT = 40 };
    const array x = random_array(COUNT, 0, 1);
    const float *found[COUNT];
    for (int i = 0; i < COUNT; i++) {
        SL_SCOPED_POOL(brief, pool->error);
        sl_fetch(&brief, backend, x.device, COUNT, sizeof(float));
        found[i] = sl_fetch(pool, backend, x.device + i, 1, sizeof(float));
    }
    SL_DO(backend, combine, x.device, COUNT, (sl_sum){0});
    SL_DO(backend, wait);
    for (int i = 0; i < COUNT; i++)
        EXPECT_NEAR(*found[i], x.host[i], 0);
}

static void double_values(const void *user) {
    const array *a = user;
    SL_DO(backend, combine, a->device, a->count, SL_SUM({2, a->device}));
}

/* Each has one launch of the same kernel. The third may take over the first one's graph. */
TEST(a_kept_recording_does_only_the_work_that_it_is_given) {
    static const size_t COUNTS[] = {4, 4000, 4};
    EACH(size_t, count, COUNTS) {
        const array a = random_array(*count, 0, 1);
        sl_recording *recording = SL_DO(backend, record, double_values, &a);
        assert_int_equal(recording != NULL, on_gpu());
        if (!recording)
            return;
        SL_DO(backend, replay, recording);
        double *expected = widened(a.host, a.count);
        for (size_t i = 0; i < a.count; i++)
            expected[i] *= 2;
        EXPECT_DEVICE(a.device, expected, a.count, 0);
        backend->operations->recording_destroy(recording);
    }
}
