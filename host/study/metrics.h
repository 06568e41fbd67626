/* The paper's metrics, on magnitude images. */
#pragma once

typedef struct {
    double nrmse;     /* |reference - image| / |reference| */
    double psnr;      /* with the reference's maximum as the peak */
    double ssim;      /* scikit-image's default, with the range max - min; NaN below 7 x 7 */
    double psnr_head; /* the PSNR over the pixels above 8% of the reference's maximum */
} sl_metrics;

sl_metrics sl_compare_images(const float *reference, const float *image, int height, int width);
