#include "assess/metrics.h"
#include "tests/support/support.h"

TEST(metrics_match_the_golden) {
    const sl_metrics m =
        sl_compare_images(golden_tensor("metrics", "gt"), golden_tensor("metrics", "recon"),
                          (sl_shape){1, 48, 40}, false);
    EXPECT_NEAR(m.nrmse, *golden_tensor("metrics", "nrmse"), 1e-6);
    EXPECT_NEAR(m.psnr, *golden_tensor("metrics", "psnr"), 1e-6);
    EXPECT_NEAR(m.ssim, *golden_tensor("metrics", "ssim"), 1e-6);
}

TEST(head_psnr_leaves_out_the_background) {
    const sl_metrics m =
        sl_compare_images((const float[]){100, 50, 7, 0}, (const float[]){101, 49, 50, 50},
                          (sl_shape){1, 2, 2}, false);
    EXPECT_NEAR(m.psnr_head, 40, 1e-12);
    assert_true(isnan(m.ssim));
}
