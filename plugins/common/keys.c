/* The defines and operands that kernels which work on ordered keys need from the host. */
#include "keys.h"

#include <limits.h>

int64_t key_bits(const clf_stage *stage)
{
    return CHAR_BIT * (int64_t)clf_type_size(stage->in[0]->type);
}

clf_operand border_bits(const clf_stage *stage)
{
    const clf_type type = stage->in[0]->type;
    /* A clf_border holds a float, which would round a 32-bit integer. */
    const double value =
        clf_type_is_int32(type) ? clf_number(stage, "value") : clf_stage_border(stage).value;
    union {
        uint8_t one_byte;
        uint16_t two_bytes;
        int32_t four_bytes;
    } sample = {0};
    stage->core->from_double(type, &value, &sample, 1);
    switch (clf_type_size(type)) {
    case 1: return CLF_INT(sample.one_byte);
    case 2: return CLF_INT(sample.two_bytes);
    default: return CLF_INT(sample.four_bytes);
    }
}
