/* Launches `denoise`. Each job is the encoding of signal.cl, the network, and the decoding of
 * signal.cl. A job's tensors are done with before the next job starts, so all use the same memory.
 */
#include "denoise.h"

#include "common/nn/graph/regions.h"

/* The operands that tell both kernels how the colour is exposed and encoded. */
#define MODE_OPERANDS(builder, d, j)                                                               \
    CLF_VIEW(*(builder)->in[(d)->exposure_port]), CLF_INT((j)->exposure_channel),                  \
        CLF_FLOAT(fixed_scale((builder)->stage, j)), CLF_INT((j)->transfer), CLF_INT((j)->is_hdr), \
        CLF_INT((j)->sources[COLOR].is_signed)

/* A work-item takes a run of this many pixels on a CPU, whose colours nearly fill a float16. */
enum { CPU_RUN = 5 };

/* Returns a launch of signal.cl that has a work-item for each run of `box`. */
static clf_kernel signal_launch(const clf_builder *builder, const char *function, clf_box box,
                                int run)
{
    box.extent[CLF_X] = clf_div_up(box.extent[CLF_X], run);
    return pixel_launch(builder, "signal.cl", function, &box);
}

static void record_job(clf_builder *builder, const conv_method *method, const job *j)
{
    const denoiser *d = builder->stage->state;
    const source *s = j->sources;
    const int run = builder->traits->is_cpu ? CPU_RUN : 1;
    const clf_define *defines =
        CLF_DEFINES({"REPAIRS", d->repairs}, {"COPIES_REST", d->copies_rest}, {"RUN", run});
    const clf_box *box = &builder->out[0]->box;
    const clf_view encoded = make_tensor(
        builder, method->tensor_type, tensor_of(j->net, 0)->channels, input_region(j->net, 0, box));

    clf_kernel kernel = signal_launch(builder, "encode_inputs", encoded.box, run);
    kernel.operands = CLF_OPERANDS(
        SOURCE_OPERANDS(builder, s[COLOR]), SOURCE_OPERANDS(builder, s[ALBEDO]),
        SOURCE_OPERANDS(builder, s[NORMAL]), MODE_OPERANDS(builder, d, j), CLF_VIEW(encoded));
    kernel.defines = defines;
    kernel.stores = CLF_STORES_BITS;
    clf_launch(builder, &kernel);
    clf_share_tables(builder, j->net);
    const network_call call = {builder, method, j->net, (const clf_view *[]){&encoded}};
    const clf_view result = record_network_to_tensor(&call, box);
    kernel = signal_launch(builder, "decode_output", *box, run);
    kernel.operands = CLF_OPERANDS(SOURCE_OPERANDS(builder, s[COLOR]), MODE_OPERANDS(builder, d, j),
                                   CLF_VIEW(result), CLF_VIEW(*builder->out[0]));
    kernel.defines = defines;
    kernel.stores = CLF_STORES_SAMPLES;
    clf_launch(builder, &kernel);
}

void record_denoise(clf_builder *builder, const conv_method *method)
{
    const denoiser *d = builder->stage->state;
    for (const job *j = d->jobs; j < d->jobs + d->job_count; j++) {
        record_job(builder, method, j);
        if (j->is_alpha)
            record_flat_alpha(builder, j->sources[COLOR].first);
    }
    if (d->term_count)
        record_sums(builder, d);
}
