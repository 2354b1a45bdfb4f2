/* Launches histogram.cl, the median of 8-bit samples on a CPU. */
#include "median.h"

/* A work-item takes STRIP columns of a band of rows. It must first fill its histograms with one
 * window's height of rows, so a band is at least WINDOWS_PER_BAND windows high. */
enum { STRIP = 512, MIN_BAND = 128, WINDOWS_PER_BAND = 3 };

static int64_t column_count(const median *m)
{
    return STRIP + m->side[CLF_X] - 1;
}

bool histogram_can_run(const clf_stage *stage, const clf_traits *traits)
{
    const median *m = stage->state;
    const int64_t local_bytes = column_count(m) * (BINS + 2 * m->side[CLF_Z]);
    return traits->is_cpu && stage->in[0]->type == CLF_U8 &&
           m->side[CLF_Y] * m->side[CLF_Z] <= UINT8_MAX && clf_volume(m->side) <= UINT16_MAX &&
           local_bytes <= clf_cpu_local_bytes(traits);
}

void record_histogram(clf_builder *builder)
{
    const clf_stage *stage = builder->stage;
    const median *m = stage->state;
    const clf_view *out = builder->out[0];
    const int64_t *extent = out->box.extent, columns = column_count(m);
    const int64_t band = clf_max(MIN_BAND, WINDOWS_PER_BAND * m->side[CLF_Y]);
    clf_launch(builder, &(clf_kernel){
                            .source = "histogram.cl",
                            .function = "median_histograms",
                            .stores = CLF_STORES_SAMPLES,
                            .operands = CLF_OPERANDS(KEY_OPERANDS(builder), CLF_INT(band),
                                                     CLF_LOCAL(columns * BINS),
                                                     CLF_LOCAL(columns * m->side[CLF_Z]),
                                                     CLF_LOCAL(columns * m->side[CLF_Z])),
                            .defines = CLF_DEFINES(WINDOW_DEFINES(stage, m), {"STRIP", STRIP},
                                                   {"COLUMNS", columns}),
                            .groups = {clf_div_up(extent[CLF_X], STRIP) * out->channels,
                                       clf_div_up(extent[CLF_Y], band), extent[CLF_Z]},
                        });
}
