/* The mistakes of careless.c and careless.cl. FAULT_NAMES has them in the same order. */

enum {
    NONE,
    BOX_REACH,
    SCALED_REACH,
    UNWRITTEN,
    OVERREAD,
    FUSION,
    SIDE_HALO,
    SECOND_OUTPUT,
    THROUGH_FLOAT,
    MERGE,
};

#define FAULT_NAMES                                                                                \
    "none|box_reach|scaled_reach|unwritten|overread|fusion|side_halo|second_output|"               \
    "through_float|merge"
