/* The C references of `label` and `label_faces`, which flood each component from its first pixel.
 */
#include "label.h"

#include <stdlib.h>

/* This is the state of labelling one channel of a box. Pixels are counted within the box. */
typedef struct flood {
    const clf_array *image;
    clf_box box;
    int64_t channel;
    int connectivity;
    int64_t *labels, *stack; /* Each has room for all pixels. */
} flood;

static int64_t pixel_at(const flood *f, const int64_t at[CLF_AXES])
{
    return (at[CLF_Z] * f->box.extent[CLF_Y] + at[CLF_Y]) * f->box.extent[CLF_X] + at[CLF_X];
}

static bool is_inside(const flood *f, const int64_t at[CLF_AXES])
{
    for (int axis = 0; axis < CLF_AXES; axis++)
        if (at[axis] < 0 || at[axis] >= f->box.extent[axis])
            return false;
    return true;
}

static clf_site site_in_box(const flood *f, int64_t pixel)
{
    const int64_t *extent = f->box.extent;
    const clf_array shape = {.extent = {extent[CLF_X], extent[CLF_Y], extent[CLF_Z]},
                             .channels = 1};
    clf_site site = clf_array_site(&shape, pixel);
    site.channel = f->channel;
    return site;
}

static bool needs_label(const flood *f, clf_site site)
{
    const int64_t *origin = f->box.origin;
    const clf_site in_image = clf_site_plus(site, origin[CLF_X], origin[CLF_Y], origin[CLF_Z]);
    return is_inside(f, site.at) && !f->labels[pixel_at(f, site.at)] &&
           clf_array_read(f->image, in_image, (clf_border){CLF_CONSTANT, 0}) != 0;
}

static void fill_component(const flood *f, int64_t first, int64_t label)
{
    f->labels[f->stack[0] = first] = label;
    for (int64_t waiting = 1; waiting > 0;) {
        const clf_site centre = site_in_box(f, f->stack[--waiting]);
        for (int i = 0; i < 27; i++) {
            const int x = i % 3 - 1, y = i / 3 % 3 - 1, z = i / 9 - 1;
            const clf_site next = clf_site_plus(centre, x, y, z);
            if (abs(x) + abs(y) + abs(z) <= f->connectivity && needs_label(f, next))
                f->labels[f->stack[waiting++] = pixel_at(f, next.at)] = label;
        }
    }
}

static void label_box(const flood *f)
{
    const int64_t pixels = clf_volume(f->box.extent);
    for (int64_t i = 0; i < pixels; i++)
        f->labels[i] = 0;
    for (int64_t i = 0, count = 0; i < pixels; i++)
        if (needs_label(f, site_in_box(f, i)))
            fill_component(f, i, ++count);
}

/* The caller frees `labels`, which is NULL after a failure. */
static flood begin_flood(const clf_stage *stage, const clf_array *image, int64_t most_pixels)
{
    flood f = {.image = image,
               .connectivity = (int)clf_number(stage, "connectivity"),
               .labels = calloc(2 * (size_t)most_pixels, sizeof *f.labels)};
    if (f.labels)
        f.stack = f.labels + most_pixels;
    else
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
    return f;
}

void label_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const int64_t pixels = clf_volume(in->extent);
    flood f = begin_flood(stage, in, pixels);
    f.box = (clf_box){.extent = {in->extent[CLF_X], in->extent[CLF_Y], in->extent[CLF_Z]}};
    for (; f.labels && f.channel < in->channels; f.channel++) {
        label_box(&f);
        for (int64_t i = 0; i < pixels; i++)
            out->samples[i * in->channels + f.channel] = (double)f.labels[i];
    }
    free(f.labels);
}

/* Adds a labelled block to the table, which starts as zeros. */
static void write_summary(const flood *f, const block_grid *grid, int64_t block, double *table)
{
    const block_layout *layout = &grid->layout;
    int64_t highest = 0;
    for (int64_t i = 0; i < clf_volume(f->box.extent); i++) {
        const clf_site site = site_in_box(f, i);
        const int64_t *at = site.at, label = f->labels[i];
        if (label > highest) {
            highest = label;
            table[table_index(grid, block, at[CLF_Z] * layout->block[CLF_Y] + at[CLF_Y])]++;
        }
        for (int face = 0; label && face < 2 * CLF_AXES; face++) {
            const int axis = face / 2, side = face % 2;
            if (!layout->face_entries[axis] || at[axis] != (side ? layout->block[axis] - 1 : 0))
                continue;
            const int64_t along = at[PAIRED_AXIS(axis)], row = at[ROW_AXIS(axis)];
            double *entry =
                &table[table_index(grid, block, face_entry(layout, axis, side, along, row))];
            *entry = (double)((int64_t)*entry | label << PAIR_BITS | 1 << along % 2);
        }
    }
}

void faces_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const block_grid *grid = stage->state;
    flood f = begin_flood(stage, in, volume_of(grid->layout.block));
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = 0;
    for (; f.labels && f.channel < in->channels; f.channel++) {
        for (int64_t block = 0; block < clf_volume(grid->blocks); block++) {
            f.box = block_box(grid, block);
            label_box(&f);
            write_summary(&f, grid, block, out->samples + f.channel);
        }
    }
    free(f.labels);
}
