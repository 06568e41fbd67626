#include "report/columns.h"

#include "core/portable.h"
#include "report/notes.h"

#include <math.h>

static const sl_score_column OF_VOLUMES[] = {{"nmse", "NMSE", "NMSE change", 5},
                                             {"ssim", "SSIM", "SSIM gain", 4},
                                             {"psnr", "PSNR", "PSNR gain", 2}};
static const sl_score_column OF_SLICES[SL_MOST_SCORE_COLUMNS] = {
    {"nrmse", "NRMSE", "NRMSE change", 4},
    {"ssim", "SSIM", "SSIM gain", 4},
    {"psnr", "PSNR", "PSNR gain", 2},
    {"psnr_head", "Head PSNR", NULL, 2}};

int sl_score_columns(const json_t *summary, const sl_score_column **columns) {
    const bool by_volume = sl_is_by_volume(summary);
    *columns = by_volume ? OF_VOLUMES : OF_SLICES;
    return by_volume ? SL_COUNT(OF_VOLUMES) : SL_COUNT(OF_SLICES);
}

bool sl_has_gains(const json_t *group) {
    return *sl_json_string_at(group, "baseline") && sl_json_at(group, "arms.1");
}

const char *sl_decimal(sl_pool *pool, double value, int digits) {
    return isnan(value) ? "" : sl_format(pool, "%.*f", digits, value);
}

const char *sl_signed(sl_pool *pool, double value, int digits) {
    return isnan(value) ? "" : sl_format(pool, "%+.*f", digits, value);
}

const char *sl_wins_text(sl_pool *pool, const json_t *arm) {
    const double wins = sl_json_number_at(arm, "gain.wins");
    return isnan(wins) ? "" : sl_format(pool, "%.0f%%", 100 * wins);
}
