/* Generates selection networks for a block of neighbouring outputs, after Adams (2021).
 *
 * The windows of a block overlap in a box of samples called the block's core, which is sorted once.
 * The block is then halved again and again. Each half has a larger core, so it sorts the samples
 * that it gains, merges them in, and drops the values that are now too low or too high to be a
 * median. A single output is left with one value, which is its median.
 *
 * A step that is asked for twice is made only once, so sorted rows and pairs of rows serve every
 * window that holds them. Steps that lead to no median are left out. Blocks are only one or two
 * pixels wide, because vector lanes and work-items lie along x.
 */
#include "network.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_WINDOW_SAMPLES = 512,
    MAX_OPERATIONS = 9000, /* A longer network takes too long to compile. */
    /* Within these limits, a network's values fit in about 100 registers. */
    LEAN_OPERATIONS = 900,
    LEAN_OUTPUTS = 4,
    MAX_BLOCK_SLICES = 16,
    MAX_OUTPUTS = 32,
    MAX_STEPS = 1 << 16, /* This counts the steps that no median needs, too. */
    SAMPLE_LISTS = 1024,
    NO_STEP = -1,
    LINE_BYTES = 64, /* No line of the generated code is longer. */
};

static const int64_t output_limits[OUTPUT_LIMIT_COUNT] = {OUTPUT_LIMITS};

/* A larger block is taken only if it saves this share of the operations, to pay for its registers
 * and its longer build. */
#define WORTHWHILE_SAVING 0.04

typedef enum step_kind { SAMPLE, LOWER, HIGHER } step_kind;

/* One value of a network. The operands of a SAMPLE are its x, y and z. Those of the other kinds are
 * the numbers of two earlier steps, and a HIGHER step directly follows the LOWER one of its pair.
 */
typedef struct step {
    step_kind kind;
    int32_t operands[3];
    /* Linked lists find a step that has been made before. Each step heads the list of the LOWER
     * steps whose later operand it is. Samples are listed by a hash of their position. */
    int32_t first_user, next_in_list;
    bool is_needed; /* Some median depends on this step. */
} step;

/* A network while it is being built. */
typedef struct circuit {
    int64_t side[CLF_AXES], block[CLF_AXES], rank;
    int32_t step_count, medians[MAX_OUTPUTS];
    bool has_overflowed;
    int32_t first_sample[SAMPLE_LISTS];
    /* Each level of merge's recursion takes about half as much of this as the level above. */
    int32_t merge_scratch[3 * MAX_WINDOW_SAMPLES];
    step steps[MAX_STEPS];
} circuit;

/* The numbers of some steps whose values ascend. They lie `stride` apart in an array. */
typedef struct sequence {
    const int32_t *steps;
    int64_t count, stride;
} sequence;

/* What is known about the windows of a block: the sorted values of its core that may still be a
 * median. `seen` counts the samples of the core, and `dropped_below` those ruled out as too low. */
typedef struct candidates {
    clf_box core;
    int32_t steps[MAX_WINDOW_SAMPLES];
    int64_t count, dropped_below, seen;
} candidates;

/* Appends a step and returns its number. If there is no room, it marks the circuit as overflowed,
 * and returns a number that is merely safe to use. */
static int32_t add_step(circuit *c, step_kind kind, const int32_t operands[3], int32_t *list)
{
    if (c->step_count == MAX_STEPS - 1) {
        c->has_overflowed = true;
        return 0;
    }
    c->steps[c->step_count] = (step){kind,
                                     {operands[0], operands[1], operands[2]},
                                     .first_user = NO_STEP,
                                     .next_in_list = list ? *list : NO_STEP};
    if (list)
        *list = c->step_count;
    return c->step_count++;
}

/* Returns the step in a list that has these operands, or NO_STEP. */
static int32_t find_step(const circuit *c, int32_t list, const int32_t operands[3])
{
    while (list != NO_STEP && memcmp(c->steps[list].operands, operands, 3 * sizeof *operands) != 0)
        list = c->steps[list].next_in_list;
    return list;
}

/* Returns the step that loads the sample at a position, and adds it if it is new. */
static int32_t load_sample(circuit *c, const int64_t at[CLF_AXES])
{
    const int32_t operands[3] = {(int32_t)at[CLF_X], (int32_t)at[CLF_Y], (int32_t)at[CLF_Z]};
    const int64_t hash = (at[CLF_Z] * 31 + at[CLF_Y]) * 31 + at[CLF_X];
    int32_t *list = &c->first_sample[hash % SAMPLE_LISTS];
    const int32_t known = find_step(c, *list, operands);
    return known != NO_STEP ? known : add_step(c, SAMPLE, operands, list);
}

/* Writes the steps that give the lower and the higher of two values, and adds them if they are new.
 */
static void compare(circuit *c, int32_t a, int32_t b, int32_t ordered[2])
{
    const int32_t operands[3] = {a < b ? a : b, a < b ? b : a};
    int32_t *list = &c->steps[operands[1]].first_user;
    int32_t lower = find_step(c, *list, operands);
    if (lower == NO_STEP) {
        lower = add_step(c, LOWER, operands, list);
        add_step(c, HIGHER, operands, NULL);
    }
    ordered[0] = lower;
    ordered[1] = c->has_overflowed ? lower : lower + 1;
}

static sequence every_other(sequence all, int64_t first)
{
    return (sequence){all.steps + first * all.stride, (all.count + 1 - first) / 2, 2 * all.stride};
}

/* Merges two ascending sequences of any lengths by Batcher's odd-even method. */
static void merge(circuit *c, sequence a, sequence b, int32_t *merged, int32_t *scratch)
{
    const int64_t count = a.count + b.count;
    if (a.count == 0 || b.count == 0) {
        for (int64_t i = 0; i < count; i++)
            merged[i] = a.count ? a.steps[i * a.stride] : b.steps[i * b.stride];
        return;
    }
    if (count == 2) {
        compare(c, *a.steps, *b.steps, merged);
        return;
    }
    const int64_t odd_count = a.count / 2 + b.count / 2, even_count = count - odd_count;
    int32_t *evens = scratch, *odds = scratch + even_count;
    merge(c, every_other(a, 0), every_other(b, 0), evens, scratch + count);
    merge(c, every_other(a, 1), every_other(b, 1), odds, scratch + count);
    merged[0] = evens[0];
    merged[count - 1] = even_count == odd_count ? odds[odd_count - 1] : evens[even_count - 1];
    for (int64_t i = 0; 2 * i + 2 < count; i++)
        compare(c, odds[i], evens[i + 1], &merged[2 * i + 1]);
}

/* Returns the length of the first piece when a box is cut along `axis` for sorting. Cores begin one
 * short of multiples of powers of two, so cuts at those places give pieces that recur. */
static int64_t first_piece(const circuit *c, const clf_box *box, int axis)
{
    const int64_t length = box->extent[axis];
    const bool starts_odd = box->origin[axis] % 2 != 0;
    if (axis == CLF_X && c->block[CLF_X] == 1)
        return length / 2;
    if (axis == CLF_X) /* The two columns share all of a row but its ends. */
        return length % 2 == 0 ? clf_max(length / 4 * 2, 1) : starts_odd ? length - 1 : 1;
    int64_t period = MAX_WINDOW_SAMPLES;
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

/* Sorts the samples of a box by merge sort, and writes their steps to `sorted`. */
static sequence sort_box(circuit *c, const clf_box *box, int32_t *sorted)
{
    const int64_t count = clf_volume(box->extent);
    if (count == 1)
        *sorted = load_sample(c, box->origin);
    if (count > 1) {
        const int64_t rows = box->extent[CLF_Y], slices = box->extent[CLF_Z];
        const int axis = slices > 1 && slices >= rows ? CLF_Z : rows > 1 ? CLF_Y : CLF_X;
        clf_box pieces[2];
        cut(box, axis, first_piece(c, box, axis), pieces);
        int32_t parts[MAX_WINDOW_SAMPLES];
        const sequence first = sort_box(c, &pieces[0], parts);
        const sequence second = sort_box(c, &pieces[1], parts + first.count);
        merge(c, first, second, sorted, c->merge_scratch);
    }
    return (sequence){sorted, count, 1};
}

/* Returns the box of samples that lie in every window of a block. */
static clf_box core_of(const circuit *c, const clf_box *block)
{
    clf_box core;
    for (int axis = 0; axis < CLF_AXES; axis++) {
        core.origin[axis] = block->origin[axis] + block->extent[axis] - 1;
        core.extent[axis] = clf_max(c->side[axis] - block->extent[axis] + 1, 0);
    }
    return core;
}

/* Returns the samples that a core has and its parent's core `old` lacks. They lie at one end of one
 * axis, unless the old core is empty. */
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

/* Merges the samples of a box into the candidates, and drops those that can no longer be a
 * median. */
static void take_in(circuit *c, const clf_box *added, candidates *own)
{
    int32_t sorted[MAX_WINDOW_SAMPLES] = {0}, merged[MAX_WINDOW_SAMPLES];
    const sequence more = sort_box(c, added, sorted);
    merge(c, (sequence){own->steps, own->count, 1}, more, merged, c->merge_scratch);
    own->seen += more.count;

    /* Each sample still unseen can move the median down the list by one place. */
    const int64_t samples = clf_volume(c->side), highest = c->rank - own->dropped_below;
    const int64_t lowest = clf_max(highest - (samples - own->seen), 0);
    own->dropped_below += lowest;
    own->count = clf_min(highest + 1, own->count + more.count) - lowest;
    memcpy(own->steps, merged + lowest, (size_t)own->count * sizeof *merged);
}

/* Finds the step of each median in a block, given the candidates of the block that it is half
 * of. */
static void select_block(circuit *c, const clf_box *block, const candidates *parent)
{
    candidates own = *parent;
    own.core = core_of(c, block);
    const clf_box added = growth(&parent->core, own.core);
    const int64_t *at = block->origin, *extent = block->extent;
    const bool is_single = clf_volume(extent) == 1;
    if (is_single && c->block[CLF_X] > 1 && added.extent[CLF_X] > 1) {
        /* The row has been sorted already, except for the sample at its end. Merging that sample in
         * last is cheaper than inserting it into the row. */
        clf_box pieces[2];
        cut(&added, CLF_X, first_piece(c, &added, CLF_X), pieces);
        const int64_t end_piece = at[CLF_X];
        take_in(c, &pieces[1 - end_piece], &own);
        take_in(c, &pieces[end_piece], &own);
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

/* Builds the circuit for a block, and returns the number of steps that its medians need. */
static int64_t build(circuit *c, const int64_t block[CLF_AXES])
{
    memcpy(c->block, block, sizeof c->block);
    for (int i = 0; i < SAMPLE_LISTS; i++)
        c->first_sample[i] = NO_STEP;
    c->step_count = 0;
    c->has_overflowed = false;
    select_block(c, &(clf_box){.extent = {block[CLF_X], block[CLF_Y], block[CLF_Z]}},
                 &(candidates){0});
    if (c->has_overflowed)
        return MAX_STEPS;

    for (int64_t i = 0; i < clf_volume(block); i++)
        c->steps[c->medians[i]].is_needed = true;
    int64_t needed = 0;
    for (int32_t i = c->step_count - 1; i >= 0; i--) {
        const step *s = &c->steps[i];
        needed += s->is_needed;
        if (s->is_needed && s->kind != SAMPLE)
            c->steps[s->operands[0]].is_needed = c->steps[s->operands[1]].is_needed = true;
    }
    return needed;
}

/* Appends `pattern` with each # replaced by the next of `numbers`, none of which is negative, and
 * returns the new end. A stage writes thousands of lines, and sprintf would take most of its time.
 */
static char *append(char *end, const char *pattern, const int32_t *numbers)
{
    for (; *pattern; pattern++) {
        if (*pattern != '#') {
            *end++ = *pattern;
            continue;
        }
        char digits[sizeof "2147483647"];
        int count = 0;
        for (int32_t rest = *numbers++; count == 0 || rest > 0; rest /= 10)
            digits[count++] = (char)('0' + rest % 10);
        while (count > 0)
            *end++ = digits[--count];
    }
    return end;
}

/* Writes the circuit as OpenCL C, in the terms that network.cl describes. */
static const char *write_code(const clf_stage *stage, const circuit *c, int64_t operations)
{
    enum { OTHER_LINES = 4 };
    char *code = clf_allocate(stage, (size_t)operations + MAX_OUTPUTS + OTHER_LINES, LINE_BYTES);
    if (!code)
        return NULL;
    char *end = code;
    end += sprintf(end, "NETWORK_FUNCTION void select_medians(NETWORK_PARAMETERS)\n{\n");
    for (int32_t i = 0, pairs = 0; i < c->step_count; i++) {
        const step *s = &c->steps[i];
        if (!s->is_needed)
            continue;
        const int32_t *of = s->operands;
        const int32_t numbers[] = {i, of[0], of[1], of[2]};
        if (s->kind == SAMPLE)
            end = append(end, "keys v# = SAMPLE(corner, #, #, #);\n", numbers);
        else if (s->kind == LOWER)
            end = append(end, "keys v# = LOWER(v#, v#);\n", numbers);
        else if (c->steps[i - 1].is_needed)
            end = append(end, "keys v# = OTHER(#, v#, v#, v#);\n",
                         (int32_t[]){i, pairs++, of[0], of[1], i - 1});
        else
            end = append(end, "keys v# = HIGHER(v#, v#);\n", numbers);
    }
    for (int i = 0; i < clf_volume(c->block); i++)
        end += sprintf(end, "medians[%d] = v%d;\n", i, c->medians[i]);
    sprintf(end, "}\n");
    return code;
}

/* Returns the limits that belong to a place in a set. The outputs rise with the place. */
static block_limits limits_at(size_t place)
{
    return (block_limits){.is_lean = place % 2,
                          .columns = (int64_t)(place / 2 % MAX_BLOCK_COLUMNS + 1),
                          .outputs = output_limits[place / 2 / MAX_BLOCK_COLUMNS]};
}

static bool is_within(const network *net, block_limits limits)
{
    const bool is_lean =
        net->operations <= LEAN_OPERATIONS && clf_volume(net->block) <= LEAN_OUTPUTS;
    return net->block[CLF_X] <= limits.columns &&
           net->block[CLF_X] * net->block[CLF_Y] <= limits.outputs && (is_lean || !limits.is_lean);
}

/* Puts a network in each place of the set whose limits allow it, and where it is clearly cheaper
 * for each output than the one that is there. */
static void offer(network_set *set, const network *tried)
{
    for (size_t i = 0; i < CLF_COUNT(set->cheapest); i++) {
        network *best = &set->cheapest[i];
        if (is_within(tried, limits_at(i)) &&
            (!best->operations ||
             network_cost(tried) < network_cost(best) * (1 - WORTHWHILE_SAVING)))
            *best = *tried;
    }
}

/* Offers the set blocks with more and more rows, until one is too large. */
static void try_rows(circuit *c, int64_t columns, int64_t slices, network_set *set)
{
    const int64_t most_in_slice =
        clf_min(output_limits[OUTPUT_LIMIT_COUNT - 1], MAX_OUTPUTS / slices);
    for (int64_t rows = 1; columns * rows <= most_in_slice; rows *= 2) {
        network tried = {{columns, rows, slices}};
        tried.operations = build(c, tried.block);
        if (tried.operations > MAX_OPERATIONS)
            return;
        offer(set, &tried);
    }
}

/* Gives a network its code. It shares that of another network in the set with the same block, if
 * that one has its code already. */
static void add_code(const clf_stage *stage, circuit *c, const network_set *set, network *net)
{
    for (size_t i = 0; i < CLF_COUNT(set->cheapest); i++) {
        const network *other = &set->cheapest[i];
        if (other->code && memcmp(other->block, net->block, sizeof net->block) == 0) {
            net->code = other->code;
            return;
        }
    }
    net->code = write_code(stage, c, build(c, net->block));
}

void generate_networks(const clf_stage *stage, const int64_t side[CLF_AXES], int64_t rank,
                       network_set *set)
{
    if (clf_volume(side) > MAX_WINDOW_SAMPLES)
        return;
    circuit *c = malloc(sizeof *c);
    if (!c) {
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
        return;
    }
    memcpy(c->side, side, sizeof c->side);
    c->rank = rank;
    for (int64_t slices = 1; slices <= (side[CLF_Z] > 1 ? MAX_BLOCK_SLICES : 1); slices *= 2)
        try_rows(c, 1, slices, set);
    if (side[CLF_X] > 1 && side[CLF_Z] == 1)
        try_rows(c, MAX_BLOCK_COLUMNS, 1, set);
    for (size_t i = 0; i < CLF_COUNT(set->cheapest); i++)
        if (set->cheapest[i].operations)
            add_code(stage, c, set, &set->cheapest[i]);
    free(c);
}

const network *find_network(const network_set *set, block_limits limits)
{
    const network *found = NULL;
    for (size_t i = 0; i < CLF_COUNT(set->cheapest); i++) {
        const block_limits own = limits_at(i);
        if (own.is_lean == limits.is_lean && own.columns == limits.columns &&
            (!found || own.outputs <= limits.outputs))
            found = &set->cheapest[i];
    }
    return found;
}
