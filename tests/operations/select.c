#include "tests/support/dense.h"

enum { COUNT = 3 };

/* COUNT matrices [n, n] of that rank. */
static array grams_of(size_t n, size_t rank) {
    float *grams = NEW(float, n *n *COUNT);
    for (size_t i = 0; i < COUNT * rank; i++) {
        const float *v = random_array(n, 0, 1).host;
        for (size_t at = 0; at < n * n; at++)
            grams[i / rank * n * n + at] += v[at / n] * v[at % n];
    }
    return array_of(grams, n * n * COUNT);
}

static double *blank_doubles(size_t count) {
    return (double *)blank(2 * count);
}

TEST(logdet_scores_match_determinants_as_lines_are_absorbed) {
    static const size_t CASES[][2] = {{1, 1}, {7, 20}, {5, 2}, {3, 0}, {33, 40}};
    for (int c = 0; c < SL_COUNT(CASES); c++) {
        const size_t n = CASES[c][0], square = n * n;
        const array grams = grams_of(n, CASES[c][1]);
        double *m = dense_ridge(NEW(double, square), n, 4), expected[COUNT];
        double *factor = to_device(dense_ridge(NEW(double, square), n, 2), square, sizeof(double));
        double *roots = blank_doubles(COUNT * square), *scores = blank_doubles(COUNT);
        double *scratch = blank_doubles(COUNT * (square + n));
        SL_DO(backend, gram_roots, roots, grams.device, COUNT, (int)n, scratch);
        for (int taken = COUNT - 1; taken > 0; taken--) {
            SL_DO(backend, logdet_absorb, factor, roots, to_device(&taken, 1, sizeof taken), (int)n,
                  scratch);
            SL_DO(backend, logdet_score, scores, factor, roots, COUNT, (int)n, scratch);
            for (size_t at = 0; at < square; at++)
                m[at] += grams.host[taken * square + at];
            for (size_t j = 0; j < COUNT; j++) {
                double *sum = widened(grams.host + j * square, square);
                for (size_t at = 0; at < square; at++)
                    sum[at] += m[at];
                expected[j] = dense_logdet(sum, n);
            }
            EXPECT_CLOSE(to_host(scores, COUNT, sizeof(double)), expected, COUNT, 1e-6);
        }
    }
}

static const size_t BLOCKS[] = {1, 7, 16, SL_MAX_BLOCK};

/* Z = inverse(L) P has Z'Z = P' inverse(S + ridge I) P, which is all that conditioning uses. */
TEST(whiten_factors_the_conditioning_term) {
    static const size_t ROWS[] = {1, 7, SL_MAX_BLOCK, SL_MAX_WHITENED};
    EACH(size_t, size, ROWS) {
        const size_t m = *size, length = m == 7 ? 257 : 5;
        const array s = grams_of(m, m / 2 + 1), p = random_array(COUNT * m * length, 0, 1);
        SL_DO(backend, whiten, p.device, s.device, 0.5f, COUNT, (int)m, (int)length);
        const float *z = to_host(p.device, p.count, sizeof(float));
        for (size_t b = 0; b < COUNT; b++, z += m * length) {
            const double *before = widened(p.host + b * m * length, m * length);
            const double *solved = dense_solve(
                dense_ridge(widened(s.host + b * m * m, m * m), m, 0.5), before, m, length);
            double *found = NEW(double, length *length), *expected = NEW(double, length *length);
            for (size_t at = 0; at < length * length; at++) {
                for (size_t row = 0; row < m * length; row += length) {
                    found[at] += (double)z[row + at / length] * z[row + at % length];
                    expected[at] += before[row + at / length] * solved[row + at % length];
                }
            }
            EXPECT_CLOSE(found, expected, length * length, 1e-5);
        }
    }
}

static void expect_traces(const double *gains, array s, array q, size_t m) {
    const double *s_now = tensor_values(s.device, s.count),
                 *q_now = tensor_values(q.device, q.count);
    double expected[COUNT] = {0}, *own = NEW(double, m *m);
    for (size_t b = 0; b < COUNT; b++) {
        for (size_t i = 0; i < m * m; i++) /* the lower triangle is the one that counts */
            own[i] = s_now[(b * m + SL_MAX(i / m, i % m)) * m + SL_MIN(i / m, i % m)];
        const double *solved = dense_solve(dense_ridge(own, m, 0.5), q_now + b * m * m, m, m);
        for (size_t i = 0; i < m; i++)
            expected[b] += solved[i * m + i];
    }
    EXPECT_CLOSE(to_host(gains, COUNT, sizeof(double)), expected, COUNT, 1e-10);
}

TEST(local_gain_is_the_trace_of_a_solve_after_its_update) {
    EACH(size_t, size, BLOCKS) {
        const size_t m = *size;
        const array seen = random_array(2 * m * m * COUNT, 0, 1), q = grams_of(m, m);
        array s = grams_of(m, m / 2 + 1);
        double *gains = blank_doubles(COUNT);
        SL_DO(backend, local_gain, gains, s.device, q.device, NULL, 0.5f, COUNT, (int)m);
        expect_traces(gains, s, q, m);
        EXPECT_DEVICE(s.device, widened(s.host, s.count), s.count, 0);

        double *s_after = widened(s.host, s.count), *q_after = widened(q.host, q.count);
        for (size_t i = 0; i < s.count; i++) {
            const float *row = seen.host + i / m * 2 * m,
                        *column = seen.host + (i / m / m * m + i % m) * 2 * m;
            double lost = 0;
            for (size_t k = 0; k < m; k++) {
                lost += (double)row[k] * column[k];
                q_after[i] -= 2.0 * row[m + k] * column[k];
            }
            s.host[i] += (float)lost;
        }
        s = array_of(s.host, s.count);
        SL_DO(backend, local_gain, gains, s.device, q.device, seen.device, 0.5f, COUNT, (int)m);
        EXPECT_DEVICE(s.device, s_after, s.count, 2e-6);
        EXPECT_DEVICE(q.device, q_after, q.count, 2e-6);
        expect_traces(gains, s, q, m);
    }
}

/* Small whole scores make many ties. */
TEST(pick_takes_the_best_free_index_and_the_lower_of_a_tie) {
    static const int COUNTS[] = {1, 7, 257, 600};
    EACH(int, count, COUNTS) {
        const int n = *count;
        double *scores = NEW(double, (size_t)2 * n);
        int *taken = NEW(int, n), *index = (int *)blank(1);
        double *score = (double *)blank(2);
        for (int j = 0; j < 2 * n; j++)
            scores[j] = below(4) - 5;
        scores[0] = NAN;
        scores[2 * n - 1] = 10;
        int *device_taken = to_device(taken, n, sizeof *taken);
        const double *device_scores = to_device(scores, (size_t)2 * n, sizeof *scores);
        for (int round = 0; round < SL_MIN(n, 12); round++) {
            int best = 0;
            for (int j = 1; j < n; j++)
                if (!taken[j] &&
                    (best == 0 || scores[j] + scores[n + j] > scores[best] + scores[n + best]))
                    best = j;
            taken[best] = 1;
            SL_DO(backend, pick, index, score, device_taken, device_scores, 2, n);
            assert_int_equal(*(int *)to_host(index, 1, sizeof *index), best);
            assert_true(*(double *)to_host(score, 1, sizeof *score) ==
                        (best ? scores[best] + scores[n + best] : -INFINITY));
        }
        assert_memory_equal(to_host(device_taken, n, sizeof *taken), taken, n * sizeof *taken);
    }
}

TEST(gather_reads_its_index_from_the_device) {
    const size_t batch = 3, count = 5, size = 257;
    const int indices[] = {4, 1};
    const array from = random_array(batch * count * size, 0, 1);
    float *to = blank(2 * batch * size);
    SL_DO(backend, gather, to, from.device, to_device(indices, 2, sizeof *indices), 2, batch, count,
          size);
    for (size_t i = 0; i < 2 * batch; i++)
        EXPECT_DEVICE(to + i * size,
                      widened(from.host + (i / 2 * count + indices[i % 2]) * size, size), size, 0);
}
