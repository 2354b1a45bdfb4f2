/* Cuts a footprint into the patches that shared.h describes, and chooses their lookups. */
#include "morphology.h"

/* This is the part of some chords of one slice that lies from `left` up to `right`. */
typedef struct patch {
    const chord *first, *end;
    int64_t left, right;
} patch;

/* This collects the ints of all patches. It only counts them if `ints` is NULL. */
typedef struct writer {
    const table_layout *table;
    int32_t *ints;
    size_t length;
    int64_t patch_count, cost;
} writer;

int64_t even_part(int64_t length, int64_t most)
{
    return clf_div_up(length, clf_div_up(length, most));
}

static void put(writer *w, int64_t value)
{
    if (w->ints)
        w->ints[w->length] = (int32_t)value;
    w->length++;
}

static int64_t start_within(const patch *p, const chord *c)
{
    return clf_max(c->start[CLF_X], p->left);
}

static int64_t length_within(const patch *p, const chord *c)
{
    return clf_max(0, clf_min(c->start[CLF_X] + c->length, p->right) - start_within(p, c));
}

/* Returns the highest level, up to `top`, whose entries are no longer than `length`. */
static int level_for(int64_t length, int top)
{
    int level = 0;
    while (level < top && (int64_t)2 << level <= length)
        level++;
    return level;
}

static int64_t lookups_for(int64_t length, int level)
{
    return clf_div_up(length, (int64_t)1 << level);
}

/* Returns the work for one output, if the patch's last table is that of level `top`. */
static int64_t cost_of(const patch *p, int top, int64_t level_cost)
{
    int64_t cost = (top + 1) * level_cost;
    for (const chord *c = p->first; c < p->end; c++)
        cost += lookups_for(length_within(p, c), level_for(length_within(p, c), top));
    return cost;
}

/* Shrinks a patch to the pixels that it holds, and returns false if there are none. */
static bool trim(patch *p)
{
    patch used = {NULL, NULL, p->right, p->left};
    for (const chord *c = p->first; c < p->end; c++) {
        if (length_within(p, c) == 0)
            continue;
        used.first = used.first ? used.first : c;
        used.end = c + 1;
        used.left = clf_min(used.left, start_within(p, c));
        used.right = clf_max(used.right, start_within(p, c) + length_within(p, c));
    }
    *p = used;
    return used.first != NULL;
}

static void put_level(writer *w, const patch *p, int level, int top)
{
    const size_t count_at = w->length;
    put(w, 0);
    for (const chord *c = p->first; c < p->end; c++) {
        const int64_t length = length_within(p, c), entry = (int64_t)1 << level;
        if (level_for(length, top) != level)
            continue;
        const int64_t x = start_within(p, c) - p->left;
        const int64_t y = c->start[CLF_Y] - p->first->start[CLF_Y];
        /* The last lookup overlaps the one before it, which does no harm to a minimum. */
        for (int64_t done = 0; done < length; done += entry)
            put(w, y * w->table->pitch + (x + clf_min(done, length - entry)) * w->table->step);
    }
    if (w->ints)
        w->ints[count_at] = (int32_t)(w->length - count_at - 1);
}

static void put_patch(writer *w, patch p, bool has_twin)
{
    if (!trim(&p))
        return;
    const int64_t width = p.right - p.left;
    int top = 0;
    int64_t least_cost = INT64_MAX;
    for (int level = 0; (int64_t)1 << level <= width; level++) {
        const int64_t cost = cost_of(&p, level, w->table->level_cost);
        top = cost < least_cost ? level : top;
        least_cost = clf_min(least_cost, cost);
    }
    const int64_t fields[PATCH_FIELDS] = {
        [PATCH_X] = p.left,
        [PATCH_Y] = p.first->start[CLF_Y],
        [PATCH_Z] = p.first->start[CLF_Z],
        [PATCH_HAS_TWIN] = has_twin,
        [PATCH_WIDTH] = width,
        [PATCH_HEIGHT] = p.end[-1].start[CLF_Y] - p.first->start[CLF_Y] + 1,
        [PATCH_LEVELS] = top + 1,
    };
    for (int i = 0; i < PATCH_FIELDS; i++)
        put(w, fields[i]);
    for (int level = 0; level <= top; level++)
        put_level(w, &p, level, top);
    w->patch_count++;
    w->cost += least_cost;
}

static void put_patches(writer *w, const footprint *shape)
{
    const chord *end = shape->chords + shape->chord_count;
    const int64_t left = shape->bounds.origin[CLF_X], right = left + shape->bounds.extent[CLF_X];
    for (const chord *first = shape->chords, *next = first; first < end; first = next) {
        while (next < end && next->start[CLF_Z] == first->start[CLF_Z] &&
               next->start[CLF_Y] - first->start[CLF_Y] < w->table->patch_height)
            next++;
        if (shape->is_ball && first->start[CLF_Z] > 0)
            return;
        for (int64_t x = left; x < right; x += w->table->patch_width)
            put_patch(w, (patch){first, next, x, x + w->table->patch_width},
                      shape->is_ball && first->start[CLF_Z] < 0);
    }
}

patch_list record_patches(clf_builder *builder, const footprint *shape, const table_layout *table)
{
    writer counter = {.table = table}, filler = counter;
    put_patches(&counter, shape);
    patch_list list = {.count = counter.patch_count, .cost = counter.cost};
    filler.ints = clf_constants(builder, counter.length * sizeof(int32_t), &list.memory);
    if (filler.ints)
        put_patches(&filler, shape);
    return list;
}

double chord_operations(const pass *p, const patch_list *patches)
{
    return (double)patches->cost * (double)(clf_volume(p->target.box.extent) * p->target.channels);
}
