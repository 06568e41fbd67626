#include "backend/cpu/vector/lanes.h"

void SL_WIDE(sl_cpu_fill_vector)(sl_cpu *cpu) {
    SL_WIDE(sl_cpu_fill_winograd)(cpu);
    SL_WIDE(sl_cpu_fill_product)(cpu);
    SL_WIDE(sl_cpu_fill_lines)(cpu);
    SL_WIDE(sl_cpu_fill_norm)(&cpu->operations);
    SL_WIDE(sl_cpu_fill_activation)(&cpu->operations);
    SL_WIDE(sl_cpu_fill_attention)(&cpu->operations);
}
