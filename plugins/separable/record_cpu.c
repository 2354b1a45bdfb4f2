/* On a CPU, a work-item walks down a strip of the image with a ring of rows that fits the cache. */
#include "separable.h"

enum {
    SUMS = 8, /* CLF_SUMS in rows.cl */
    MOST_SCRATCH_BYTES = 512 << 10,
    USUAL_STRIP_SAMPLES = 2048,
    MOST_SPACING_VECTORS = 8,
    /* From this length on, running sums beat taps. */
    LEAST_BOX_TAPS = 13,
};

/* One launch: `across` runs along the rows, and `down` along y or z. */
typedef struct strip_pass {
    const line_filter *across, *down;
    bool is_box;
    int64_t spacing; /* samples between the sums that the filter across keeps in registers */
    int64_t unit;    /* a strip's width is a multiple of this */
    int64_t ring_rows;
    int64_t most_strip; /* the widest that fits; 0 if none does */
} strip_pass;

static int64_t scratch_bytes(const clf_traits *traits)
{
    return clf_min(clf_cpu_local_bytes(traits), MOST_SCRATCH_BYTES);
}

static strip_pass plan_pass(const line_filter *across, const line_filter *down, int64_t channels,
                            const clf_traits *traits, int64_t wanted_strip)
{
    const int64_t lanes = traits->lanes;
    strip_pass p = {across, down, .spacing = lanes, .unit = lanes};
    p.is_box = across->is_box && down->is_box &&
               clf_max(across->applied.count, down->applied.count) >= LEAST_BOX_TAPS;
    /* Sums share their loads if they lie a whole number of both pixels and vectors apart. */
    while (p.spacing % channels && p.spacing <= MOST_SPACING_VECTORS * lanes)
        p.spacing += lanes;
    if (p.spacing % channels)
        p.spacing = lanes;
    if (!p.is_box && !is_identity(across))
        p.unit = SUMS * p.spacing;
    p.ring_rows =
        p.is_box ? down->applied.count : clf_round_up(down->applied.count + SUMS - 1, SUMS);

    /* The scratch holds the ring, a few more rows like it, and one row with its halo. */
    const int64_t halo = (across->applied.count - 1) * channels;
    const int64_t floats = scratch_bytes(traits) / (int64_t)sizeof(float) - halo - 2 * lanes;
    const int64_t widest = floats / (p.ring_rows + SUMS) - lanes;
    p.most_strip = clf_max(0, clf_min(widest, clf_max(clf_max(wanted_strip, p.unit), 2 * halo))) /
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
                         traits, USUAL_STRIP_SAMPLES)
                       .most_strip > 0;
    return fits;
}

/* Cuts the image into about four equal jobs for each core. Bands come last, since each has to
 * fill its ring anew. */
static void share_out(const strip_pass *p, const clf_box *box, int64_t row, int cores,
                      int64_t *strip, int64_t *band)
{
    const int64_t jobs = clf_div_up(4 * (int64_t)cores, box->extent[CLF_Z]);
    const int64_t most_bands = clf_max(1, box->extent[CLF_Y] / (8 * p->ring_rows));
    const int64_t strips =
        clf_max(clf_div_up(row, clf_max(p->most_strip, 1)), clf_div_up(jobs, most_bands));
    *strip = clf_round_up(clf_div_up(row, strips), p->unit);
    const int64_t bands = clf_min(most_bands, clf_div_up(jobs, clf_div_up(row, *strip)));
    *band = clf_round_up(clf_div_up(box->extent[CLF_Y], bands), SUMS);
}

/* Filters the axes from `first` to `last`. */
static void record_strips(chain *c, int first, int last)
{
    const clf_traits *traits = c->builder->traits;
    const line_filter *across = first == CLF_X ? &c->lines[CLF_X] : &identity_line;
    const line_filter *down = last == CLF_X ? &identity_line : &c->lines[last];
    const strip_pass p = plan_pass(across, down, c->source.channels, traits,
                                   clf_tuned(c->builder, "strip", USUAL_STRIP_SAMPLES));
    const clf_view target = chain_target(c, first, last);
    const clf_box box = oriented_box(&target, last == CLF_Z ? ALONG_Z : ALONG_Y);
    int64_t strip, band;
    share_out(&p, &box, clf_row_samples(&target), traits->compute_units, &strip, &band);

    const clf_memory weights_across = chain_weights(c, across);
    const clf_memory weights_down = chain_weights(c, down);
    clf_launch(c->builder,
               &(clf_kernel){
                   .source = p.is_box ? "cpu_box.cl" : "cpu_taps.cl",
                   .function = p.is_box ? "box_strips" : "taps_strips",
                   .operands = CLF_OPERANDS(
                       CLF_VIEW(c->source), CLF_VIEW(target), CLF_BORDER(c->border),
                       CLF_MEMORY(weights_across), CLF_INT(across->applied.count),
                       CLF_INT(across->applied.before), CLF_MEMORY(weights_down),
                       CLF_INT(down->applied.count), CLF_INT(down->applied.before), CLF_INT(strip),
                       CLF_INT(band), CLF_LOCAL(scratch_bytes(traits))),
                   .defines = CLF_DEFINES({"CLF_LANES", traits->lanes}, {"SPACING", p.spacing},
                                          {"ALONG_Z", last == CLF_Z}),
                   .groups = {clf_div_up(clf_row_samples(&target), strip),
                              clf_div_up(box.extent[CLF_Y], band), box.extent[CLF_Z]},
               });
    chain_advance(c, target, first, last);
}

void record_cpu(clf_builder *builder)
{
    chain c = chain_begin(builder);
    const line_filter *x = &c.lines[CLF_X], *y = &c.lines[CLF_Y], *z = &c.lines[CLF_Z];
    if (z->recursive_sigma != 0)
        record_columns_z(&c, true);
    else if (!is_identity(z))
        record_strips(&c, CLF_Z, CLF_Z);
    if (c.source.id == builder->out[0]->id)
        return;
    if (x->recursive_sigma != 0 || y->recursive_sigma != 0) {
        record_columns_xy(&c, true);
        return;
    }
    /* A tall ring leaves only narrow strips, and a box would then spend its time on their halos. */
    const strip_pass both =
        plan_pass(x, y, c.source.channels, builder->traits, USUAL_STRIP_SAMPLES);
    if (both.most_strip > (both.is_box ? x->applied.count * c.source.channels / 2 : 0)) {
        record_strips(&c, CLF_X, CLF_Y);
        return;
    }
    record_strips(&c, CLF_Y, CLF_Y);
    if (!is_identity(x))
        record_strips(&c, CLF_X, CLF_X);
}
