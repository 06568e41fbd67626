#include "modality/modality.h"

#define MODALITIES(ROW) ROW(SL_MRI) ROW(SL_CT) ROW(SL_ROWS)

#define DECLARE(modality) extern const sl_modality modality;
#define LIST(modality) &(modality),
MODALITIES(DECLARE)

const sl_modality *sl_modality_at(int index) {
    static const sl_modality *const TABLE[] = {MODALITIES(LIST) NULL};
    return TABLE[index];
}

void sl_mark(sl_mask_picture p, int top, int left, int height, int width, unsigned char mark) {
    for (int y = SL_MAX(top, 0); y < SL_MIN(top + height, p.height); y++)
        for (int x = SL_MAX(left, 0); x < SL_MIN(left + width, p.width); x++)
            p.marks[(size_t)y * p.width + x] = mark;
}
