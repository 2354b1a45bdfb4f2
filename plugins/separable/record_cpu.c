/* The CPU variant. It launches cpu_taps.cl or cpu_box.cl, in which a work-item walks down a strip
 * of the image with a ring of rows that fits the cache. */
#include "separable.h"

#include <row_sums.h>

enum {
    MAX_SCRATCH_BYTES = 512 << 10,
    DEFAULT_STRIP_SAMPLES = 2048,
    MAX_SPACING_VECTORS = 8,
    JOBS_PER_CORE = 4,
    /* A band is at least this many rings high, so that filling the ring takes a small part of it.
     */
    MIN_RINGS_PER_BAND = 8,
    /* From this length on, a box is quicker by running sums than by taps. */
    MIN_BOX_TAPS = 13,
};

/* The layout of one launch. `across` filters along the rows, and `down` along y or z. */
typedef struct strip_pass {
    const line_filter *across, *down;
    bool is_box;
    int64_t spacing; /* The samples between the sums that `across` keeps in registers. */
    int64_t unit;    /* A strip's width is a multiple of this. */
    int64_t ring_rows;
    int64_t max_strip; /* The widest strip that fits, or 0 if none does. */
} strip_pass;

static int64_t scratch_bytes(const clf_traits *traits)
{
    return clf_min(clf_cpu_local_bytes(traits), MAX_SCRATCH_BYTES);
}

static strip_pass plan_pass(const line_filter *across, const line_filter *down, int64_t channels,
                            const clf_traits *traits, int64_t wanted_strip)
{
    const int64_t lanes = traits->lanes;
    strip_pass p = {across, down, .spacing = lanes, .unit = lanes};
    p.is_box = across->is_box && down->is_box &&
               clf_max(across->applied.count, down->applied.count) >= MIN_BOX_TAPS;
    /* The sums can share their loads if their spacing is a whole number both of pixels and of
     * vectors. */
    while (p.spacing % channels && p.spacing <= MAX_SPACING_VECTORS * lanes)
        p.spacing += lanes;
    if (p.spacing % channels)
        p.spacing = lanes;
    if (!p.is_box && !is_identity(across))
        p.unit = CLF_SUMS * p.spacing;
    p.ring_rows =
        p.is_box ? down->applied.count : clf_round_up(down->applied.count + CLF_SUMS - 1, CLF_SUMS);

    /* Local memory holds the ring, a few more rows of the same length, and one input row with its
     * halo. */
    const int64_t halo = (across->applied.count - 1) * channels;
    const int64_t floats = scratch_bytes(traits) / (int64_t)sizeof(float) - halo - 2 * lanes;
    const int64_t widest = floats / (p.ring_rows + CLF_SUMS) - lanes;
    p.max_strip = clf_max(0, clf_min(widest, clf_max(clf_max(wanted_strip, p.unit), 2 * halo))) /
                  p.unit * p.unit;
    return p;
}

bool cpu_can_run(const clf_stage *stage, const clf_traits *traits)
{
    const line_filter *lines = stage->state;
    bool fits = traits->is_cpu;
    for (int axis = 0; fits && axis < CLF_AXES; axis++)
        fits = lines[axis].recursive_sigma != 0 ||
               plan_pass(axis == CLF_X ? &lines[axis] : &identity_line,
                         axis == CLF_X ? &identity_line : &lines[axis], stage->in[0]->channels,
                         traits, DEFAULT_STRIP_SAMPLES)
                       .max_strip > 0;
    return fits;
}

/* Chooses the width of a strip and the height of a band, so that each core gets a few equal jobs.
 * It prefers more strips to more bands, because each band has to fill its ring anew. */
static void share_out(const strip_pass *p, const clf_box *box, int64_t row, int cores,
                      int64_t *strip, int64_t *band)
{
    const int64_t jobs = clf_div_up(JOBS_PER_CORE * (int64_t)cores, box->extent[CLF_Z]);
    const int64_t max_bands = clf_max(1, box->extent[CLF_Y] / (MIN_RINGS_PER_BAND * p->ring_rows));
    const int64_t strips =
        clf_max(clf_div_up(row, clf_max(p->max_strip, 1)), clf_div_up(jobs, max_bands));
    *strip = clf_round_up(clf_div_up(row, strips), p->unit);
    const int64_t bands = clf_min(max_bands, clf_div_up(jobs, clf_div_up(row, *strip)));
    *band = clf_round_up(clf_div_up(box->extent[CLF_Y], bands), CLF_SUMS);
}

/* Records one launch that filters `axes`. They may be x, y, both of those, or z. */
static void record_strips(chain *c, axis_set axes)
{
    const clf_traits *traits = c->builder->traits;
    const bool along_z = axes & AXIS_BIT(CLF_Z);
    const int down_axis = along_z ? CLF_Z : CLF_Y;
    const line_filter *across = axes & AXIS_BIT(CLF_X) ? &c->lines[CLF_X] : &identity_line;
    const line_filter *down = axes & AXIS_BIT(down_axis) ? &c->lines[down_axis] : &identity_line;
    const strip_pass p = plan_pass(across, down, c->passes.source.channels, traits,
                                   clf_tuned(c->builder, "strip", DEFAULT_STRIP_SAMPLES));
    const clf_view target = axis_passes_target(&c->passes, axes);
    const clf_box box = oriented_box(&target, along_z ? ALONG_Z : ALONG_Y);
    int64_t strip, band;
    share_out(&p, &box, clf_row_samples(&target), traits->compute_units, &strip, &band);

    const clf_memory weights_across = chain_weights(c, across);
    const clf_memory weights_down = chain_weights(c, down);
    clf_launch(c->builder,
               &(clf_kernel){
                   .source = p.is_box ? "cpu_box.cl" : "cpu_taps.cl",
                   .function = p.is_box ? "box_strips" : "taps_strips",
                   .operands = CLF_OPERANDS(
                       CLF_VIEW(c->passes.source), CLF_VIEW(target), CLF_BORDER(c->border),
                       CLF_MEMORY(weights_across), CLF_INT(across->applied.count),
                       CLF_INT(across->applied.before), CLF_MEMORY(weights_down),
                       CLF_INT(down->applied.count), CLF_INT(down->applied.before), CLF_INT(strip),
                       CLF_INT(band), CLF_LOCAL(scratch_bytes(traits))),
                   .defines = CLF_DEFINES({"CLF_LANES", traits->lanes}, {"SPACING", p.spacing},
                                          {"ALONG_Z", along_z}),
                   .groups = {clf_div_up(clf_row_samples(&target), strip),
                              clf_div_up(box.extent[CLF_Y], band), box.extent[CLF_Z]},
                   .stores = CLF_STORES_SAMPLES,
               });
    chain_advance(c, axes, target);
}

void record_cpu(clf_builder *builder)
{
    chain c = chain_begin(builder);
    const line_filter *x = &c.lines[CLF_X], *y = &c.lines[CLF_Y], *z = &c.lines[CLF_Z];
    if (z->recursive_sigma != 0)
        record_columns_z(&c, true);
    else if (!is_identity(z))
        record_strips(&c, AXIS_BIT(CLF_Z));
    if (axis_passes_are_done(&c.passes))
        return;
    if (x->recursive_sigma != 0 || y->recursive_sigma != 0) {
        record_columns_xy(&c, true);
        return;
    }
    /* One launch filters both x and y, unless its ring is too tall. A tall ring leaves room only
     * for narrow strips, and a box would then spend most of its time on their halos. */
    const strip_pass both =
        plan_pass(x, y, c.passes.source.channels, builder->traits, DEFAULT_STRIP_SAMPLES);
    if (chain_may_join_xy(&c) &&
        both.max_strip > (both.is_box ? x->applied.count * c.passes.source.channels / 2 : 0)) {
        record_strips(&c, AXIS_BIT(CLF_X) | AXIS_BIT(CLF_Y));
        return;
    }
    record_strips(&c, AXIS_BIT(CLF_Y));
    if (!is_identity(x))
        record_strips(&c, AXIS_BIT(CLF_X));
}
