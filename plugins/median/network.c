/* Generates selection networks for a block of neighbouring outputs.
 *
 * The windows of a block overlap in a core, which is sorted once. The block is then halved again
 * and again; each half sorts what its own core adds, merges that in, and drops the values that are
 * now too low or too high to be a median (Adams 2021). Equal steps are made only once, so sorted
 * rows and pairs of rows serve every window that holds them, and steps that lead to no median are
 * left out. Blocks are one or two pixels wide, because vector lanes and work-items lie along x.
 */
#include "median.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WINDOW_SAMPLES = 512,
    MOST_OPERATIONS = 9000, /* more take too long to compile */
    MOST_BLOCK_SLICES = 16,
    MOST_STEPS = 1 << 16,
    TABLE_SLOTS = 2 * MOST_STEPS,
    MOST_OUTPUTS = 32,
    LINE_BYTES = 64,
};

/* A larger block must save this share, to pay for its registers and its longer build. */
#define WORTHWHILE_SAVING 0.04

typedef enum step_kind { SAMPLE, LOWER, HIGHER } step_kind;

/* A sample's operands are its x, y and z. The others' are two earlier steps, and a HIGHER step
 * directly follows the LOWER one of the same two. */
typedef struct step {
    step_kind kind;
    int32_t operands[3];
} step;

typedef struct circuit {
    int64_t side[CLF_AXES], block[CLF_AXES];
    step steps[MOST_STEPS];
    int32_t step_count, medians[MOST_OUTPUTS];
    int32_t known[TABLE_SLOTS]; /* a hash table of step numbers plus one */
    bool is_needed[MOST_STEPS];
} circuit;

/* Steps whose values ascend: every `stride`th of an array. */
typedef struct run {
    const int32_t *steps;
    int64_t count, stride;
} run;

/* What is known of a block's windows: the sorted values of their core that may still be a median.
 */
typedef struct candidates {
    clf_box core;
    int32_t steps[MOST_WINDOW_SAMPLES];
    int64_t count, dropped_below, seen;
} candidates;

static int32_t add_step(circuit *c, step wanted)
{
    uint32_t hash = wanted.kind;
    for (int i = 0; i < 3; i++)
        hash = (hash ^ hash >> 15 ^ (uint32_t)wanted.operands[i]) * 0x9e3779b1u;
    uint32_t slot = (hash >> 8) % TABLE_SLOTS;
    for (; c->known[slot]; slot = (slot + 1) % TABLE_SLOTS)
        if (memcmp(&c->steps[c->known[slot] - 1], &wanted, sizeof wanted) == 0)
            return c->known[slot] - 1;
    if (c->step_count == MOST_STEPS) /* the circuit is then rejected */
        return 0;
    c->steps[c->step_count] = wanted;
    c->known[slot] = ++c->step_count;
    return c->step_count - 1;
}

static int32_t compare(circuit *c, step_kind kind, int32_t a, int32_t b)
{
    return add_step(c, (step){kind, {a < b ? a : b, a < b ? b : a}});
}

static run every_other(run all, int64_t first)
{
    return (run){all.steps + first * all.stride, (all.count + 1 - first) / 2, 2 * all.stride};
}

/* Batcher's odd-even merge, for any two lengths. */
static void merge(circuit *c, run a, run b, int32_t *merged)
{
    const int64_t count = a.count + b.count;
    if (a.count == 0 || b.count == 0) {
        for (int64_t i = 0; i < count; i++)
            merged[i] = a.count ? a.steps[i * a.stride] : b.steps[i * b.stride];
        return;
    }
    if (count == 2) {
        merged[0] = compare(c, LOWER, *a.steps, *b.steps);
        merged[1] = compare(c, HIGHER, *a.steps, *b.steps);
        return;
    }
    int32_t evens[MOST_WINDOW_SAMPLES / 2 + 1] = {0}, odds[MOST_WINDOW_SAMPLES / 2] = {0};
    const int64_t odd_count = a.count / 2 + b.count / 2, even_count = count - odd_count;
    merge(c, every_other(a, 0), every_other(b, 0), evens);
    merge(c, every_other(a, 1), every_other(b, 1), odds);
    merged[0] = evens[0];
    merged[count - 1] = even_count == odd_count ? odds[odd_count - 1] : evens[even_count - 1];
    for (int64_t i = 0; 2 * i + 2 < count; i++) {
        merged[2 * i + 1] = compare(c, LOWER, odds[i], evens[i + 1]);
        merged[2 * i + 2] = compare(c, HIGHER, odds[i], evens[i + 1]);
    }
}

/* Cores begin one short of multiples of powers of two, so cuts there give pieces that recur. */
static int64_t first_piece(const circuit *c, const clf_box *box, int axis)
{
    const int64_t length = box->extent[axis];
    if (axis == CLF_X && c->block[CLF_X] == 1)
        return length / 2;
    if (axis == CLF_X) /* the two columns share all of a row but its ends */
        return length % 2 ? box->origin[axis] % 2 ? length - 1 : 1 : clf_max(length / 4 * 2, 1);
    int64_t period = MOST_WINDOW_SAMPLES;
    while (period - (box->origin[axis] + 1) % period >= length)
        period /= 2;
    return period - (box->origin[axis] + 1) % period;
}

static void cut(const clf_box *box, int axis, int64_t length, clf_box pieces[2])
{
    pieces[0] = pieces[1] = *box;
    pieces[0].extent[axis] = length;
    pieces[1].origin[axis] += length;
    pieces[1].extent[axis] -= length;
}

static run sort_box(circuit *c, const clf_box *box, int32_t *sorted)
{
    const int64_t *at = box->origin, count = clf_volume(box->extent);
    if (count == 1)
        *sorted = add_step(c, (step){SAMPLE, {(int32_t)at[0], (int32_t)at[1], (int32_t)at[2]}});
    if (count > 1) {
        const int64_t rows = box->extent[CLF_Y], slices = box->extent[CLF_Z];
        const int axis = slices > 1 && slices >= rows ? CLF_Z : rows > 1 ? CLF_Y : CLF_X;
        clf_box pieces[2];
        cut(box, axis, first_piece(c, box, axis), pieces);
        int32_t parts[MOST_WINDOW_SAMPLES];
        const run first = sort_box(c, &pieces[0], parts);
        merge(c, first, sort_box(c, &pieces[1], parts + first.count), sorted);
    }
    return (run){sorted, count, 1};
}

static clf_box core_of(const circuit *c, const clf_box *block)
{
    clf_box core;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        core.origin[axis] = block->origin[axis] + block->extent[axis] - 1;
        core.extent[axis] = clf_max(c->side[axis] - block->extent[axis] + 1, 0);
    }
    return core;
}

/* A core outgrows its parent's at one end of one axis. */
static clf_box growth(const clf_box *old, clf_box core)
{
    for (int axis = 0; clf_volume(old->extent) > 0 && axis < CLF_AXES; axis++) {
        if (core.extent[axis] == old->extent[axis])
            continue;
        core.origin[axis] += core.origin[axis] == old->origin[axis] ? old->extent[axis] : 0;
        core.extent[axis] -= old->extent[axis];
    }
    return core;
}

static void take_in(circuit *c, const clf_box *added, candidates *own)
{
    int32_t sorted[MOST_WINDOW_SAMPLES] = {0}, merged[MOST_WINDOW_SAMPLES];
    const run more = sort_box(c, added, sorted);
    merge(c, (run){own->steps, own->count, 1}, more, merged);
    own->seen += more.count;

    /* Each sample still unseen can move the median down the list by one place. */
    const int64_t samples = clf_volume(c->side), highest = samples / 2 - own->dropped_below;
    const int64_t lowest = clf_max(highest - (samples - own->seen), 0);
    own->dropped_below += lowest;
    own->count = clf_min(highest + 1, own->count + more.count) - lowest;
    memcpy(own->steps, merged + lowest, (size_t)own->count * sizeof *merged);
}

static void select_block(circuit *c, const clf_box *block, const candidates *parent)
{
    candidates own = *parent;
    own.core = core_of(c, block);
    const clf_box added = growth(&parent->core, own.core);
    const int64_t *at = block->origin, *extent = block->extent;
    const bool is_single = clf_volume(extent) == 1;
    if (is_single && c->block[CLF_X] > 1 && added.extent[CLF_X] > 1) {
        /* The row is sorted but for its end, which is cheaper to take in last than to insert. */
        clf_box pieces[2];
        cut(&added, CLF_X, first_piece(c, &added, CLF_X), pieces);
        take_in(c, &pieces[!at[CLF_X]], &own);
        take_in(c, &pieces[at[CLF_X]], &own);
    } else {
        take_in(c, &added, &own);
    }
    if (is_single) {
        c->medians[(at[CLF_Z] * c->block[CLF_Y] + at[CLF_Y]) * c->block[CLF_X] + at[CLF_X]] =
            own.steps[0];
        return;
    }
    int axis = extent[CLF_Z] >= extent[CLF_Y] ? CLF_Z : CLF_Y;
    axis = extent[CLF_X] > 1 && extent[CLF_X] >= extent[axis] ? CLF_X : axis;
    clf_box halves[2];
    cut(block, axis, extent[axis] / 2, halves);
    select_block(c, &halves[0], &own);
    select_block(c, &halves[1], &own);
}

/* Returns the number of steps that the medians need. */
static int64_t build(circuit *c, const int64_t block[CLF_AXES])
{
    memcpy(c->block, block, sizeof c->block);
    memset(c->known, 0, sizeof c->known);
    memset(c->is_needed, 0, sizeof c->is_needed);
    c->step_count = 0;
    select_block(c, &(clf_box){.extent = {block[CLF_X], block[CLF_Y], block[CLF_Z]}},
                 &(candidates){0});
    if (c->step_count == MOST_STEPS)
        return MOST_STEPS;

    for (int64_t i = 0; i < clf_volume(block); i++)
        c->is_needed[c->medians[i]] = true;
    int64_t needed = 0;
    for (int32_t i = c->step_count - 1; i >= 0; i--) {
        const step *s = &c->steps[i];
        needed += c->is_needed[i];
        if (c->is_needed[i] && s->kind != SAMPLE)
            c->is_needed[s->operands[0]] = c->is_needed[s->operands[1]] = true;
    }
    return needed;
}

static const char *write_code(const clf_stage *stage, const circuit *c, int64_t operations)
{
    char *code = clf_allocate(stage, (size_t)operations + MOST_OUTPUTS + 4, LINE_BYTES),
         *end = code;
    if (!code)
        return NULL;
    end += sprintf(end, "NETWORK_FUNCTION void select_medians(NETWORK_PARAMETERS)\n{\n");
    for (int32_t i = 0, pairs = 0; i < c->step_count; i++) {
        const int32_t *of = c->steps[i].operands;
        if (c->is_needed[i] && c->steps[i].kind == SAMPLE)
            end += sprintf(end, "keys v%d = SAMPLE(corner, %d, %d, %d);\n", i, of[0], of[1], of[2]);
        else if (c->is_needed[i] && c->steps[i].kind == HIGHER && c->is_needed[i - 1])
            end += sprintf(end, "keys v%d = OTHER(%d, v%d, v%d, v%d);\n", i, pairs++, of[0], of[1],
                           i - 1);
        else if (c->is_needed[i])
            end += sprintf(end, "keys v%d = %s(v%d, v%d);\n", i,
                           c->steps[i].kind == LOWER ? "LOWER" : "HIGHER", of[0], of[1]);
    }
    for (int i = 0; i < clf_volume(c->block); i++)
        end += sprintf(end, "medians[%d] = v%d;\n", i, c->medians[i]);
    sprintf(end, "}\n");
    return code;
}

/* Tries ever more rows, and keeps in `best` a block that is clearly cheaper for each output. */
static void try_rows(circuit *c, int64_t columns, int64_t most_rows, int64_t slices, network *best)
{
    for (int64_t rows = 1; rows <= most_rows && columns * rows * slices <= MOST_OUTPUTS;
         rows *= 2) {
        network tried = {{columns, rows, slices}};
        tried.operations = build(c, tried.block);
        if (tried.operations > MOST_OPERATIONS)
            return;
        if (!best->operations ||
            network_cost(&tried) < network_cost(best) * (1 - WORTHWHILE_SAVING))
            *best = tried;
    }
}

network generate_network(const clf_stage *stage, const int64_t side[CLF_AXES], block_limits limits)
{
    network best = {0};
    if (clf_volume(side) > MOST_WINDOW_SAMPLES)
        return best;
    circuit *c = malloc(sizeof *c);
    if (!c) {
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
        return best;
    }
    memcpy(c->side, side, sizeof c->side);
    for (int64_t slices = 1; slices <= (side[CLF_Z] > 1 ? MOST_BLOCK_SLICES : 1); slices *= 2)
        try_rows(c, 1, limits.outputs, slices, &best);
    if (limits.columns > 1 && side[CLF_X] > 1 && side[CLF_Z] == 1)
        try_rows(c, 2, limits.outputs / 2, 1, &best);
    if (best.operations)
        best.code = write_code(stage, c, build(c, best.block));
    free(c);
    return best;
}
