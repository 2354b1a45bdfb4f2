/* Launches `denoise`: the encoding of signal.cl, the network, and the decoding of signal.cl. */
#include "denoise.h"

/* The operands that tell both kernels how the colour is exposed and encoded. */
#define MODE_OPERANDS(builder, d)                                                                  \
    CLF_VIEW(*(builder)->in[(d)->is_exposed ? EXPOSURE_PORT : COLOR]),                             \
        CLF_INT((d)->is_exposed ? 0 : -1), CLF_FLOAT((d)->scale), CLF_INT((d)->transfer),          \
        CLF_INT((d)->is_hdr), CLF_INT((d)->sources[COLOR].is_signed)

void record_denoise(clf_builder *builder, const conv_method *method)
{
    const denoiser *d = builder->stage->state;
    const source *s = d->sources;
    const clf_define *defines = CLF_DEFINES({"REPAIRS", d->repairs}, {"COPIES_REST", true});
    clf_view tensors[MAX_LAYERS + 1];
    network_tensors(builder, method, &d->net, tensors);

    clf_kernel kernel = pixel_launch(builder, "signal.cl", "encode_inputs", &tensors[0].box);
    kernel.operands = CLF_OPERANDS(
        SOURCE_OPERANDS(builder, s[COLOR]), SOURCE_OPERANDS(builder, s[ALBEDO]),
        SOURCE_OPERANDS(builder, s[NORMAL]), MODE_OPERANDS(builder, d), CLF_VIEW(tensors[0]));
    kernel.defines = defines;
    kernel.stores = CLF_STORES_BITS;
    clf_launch(builder, &kernel);
    network_record(builder, method, &d->net, tensors);
    kernel = pixel_launch(builder, "signal.cl", "decode_output", &builder->out[0]->box);
    kernel.operands = CLF_OPERANDS(SOURCE_OPERANDS(builder, s[COLOR]), MODE_OPERANDS(builder, d),
                                   CLF_VIEW(tensors[d->net.count]), CLF_VIEW(*builder->out[0]));
    kernel.defines = defines;
    kernel.stores = CLF_STORES_SAMPLES;
    clf_launch(builder, &kernel);
}
