/* The host's side of keys.cl and key_source.cl, with which a filter compares samples of any type
 * exactly, as a median or a minimum must. */
#ifndef COMMON_KEYS_H
#define COMMON_KEYS_H

#include <clfilter/plugin.h>

/* Returns the number of bits in a key for the stage's first input. */
int64_t key_bits(const clf_stage *stage);

/* Returns the value of the stage's constant border as an int operand, which holds the bits that a
 * sample of the first input would have. */
clf_operand border_bits(const clf_stage *stage);

// clang-format off
/* The three defines NAME_X, NAME_Y and NAME_Z, for use inside CLF_DEFINES. */
#define AXIS_DEFINES(name, of)                                                                     \
    {name "_X", (of)[CLF_X]}, {name "_Y", (of)[CLF_Y]}, {name "_Z", (of)[CLF_Z]}

/* The defines that key_source.cl needs, for a window with this radius along each axis. */
#define KEY_DEFINES(stage, radius) {"KEY_BITS", key_bits(stage)}, AXIS_DEFINES("RADIUS", radius)
// clang-format on

/* The operands `in`, `out`, `mode` and `outside`, which a kernel passes on to open_source. The
 * filter must list CLF_BORDER_PARAMS. */
#define KEY_OPERANDS(builder)                                                                      \
    CLF_VIEW(*(builder)->in[0]), CLF_VIEW(*(builder)->out[0]),                                     \
        CLF_INT(clf_stage_border((builder)->stage).mode), border_bits((builder)->stage)

#endif
