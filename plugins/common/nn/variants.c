/* What the variants of every network filter have in common: their conditions and tunables. */
#include "variants.h"

enum { AMPERE_CAPABILITY = 80, PRECISION_AUTO = 0 };

bool has_matrix_units(const clf_traits *traits)
{
    return traits->nvidia_capability >= AMPERE_CAPABILITY;
}

bool may_use_half(const clf_stage *stage, const clf_traits *traits)
{
    return has_matrix_units(traits) && clf_number(stage, "precision") == PRECISION_AUTO;
}

bool conv_cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    (void)stage;
    return traits->is_cpu;
}

const clf_tunable conv_tunables[] = {
    {.name = "warp_rows", .help = "rows of a warp on matrix units", .candidates = {4, 8}},
    {.name = "warp_planes", .help = "most planes of 16 outputs in a warp", .candidates = {1, 2}},
    {.name = "sharing", .help = "sets of outputs that share a GPU tile", .candidates = {1, 2, 4}},
    {.name = "columns", .help = "columns that a GPU work-item takes", .candidates = {4, 8}},
    {.name = "batch",
     .help = "4x4 blocks that a CPU takes at once",
     .candidates = {12, 24, 36, 48}},
    {0},
};
