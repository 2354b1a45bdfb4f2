/* `tonemap`, the pointwise filter that compresses highlights and encodes linear light as 8-bit
 * sRGB. */
#include "pixel.h"

#include "common/srgb.h"

#include <inttypes.h>
#include <math.h>

static void configure(clf_stage *stage)
{
    clf_layer picture;
    clf_input_layer(stage, 0, NULL, NULL, &picture);
    const int64_t channels = stage->in[0]->channels, shown = picture.count + picture.has_alpha;
    if (channels > shown && !clf_input_metadata(stage, 0, CLF_CHANNEL_NAMES, NULL))
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "it takes 1 to 4 channels, not %" PRId64 "; use 'channels pick='", channels);
    /* An image with several layers is first reduced to its main picture. */
    if (channels > shown)
        clf_connect(stage, 0,
                    clf_add_stage(stage, "channels", stage->in[0]->node,
                                  &(clf_arg){.name = "layer", .text = ""}, 1));
    forget_camera(stage);
    stage->out[0]->type = CLF_U8;
    stage->out[0]->channels = shown;
    float *gain = clf_allocate(stage, 1, sizeof *gain);
    if (gain)
        *gain = (float)exp2(clf_number(stage, "exposure"));
    stage->numbers = gain;
    stage->number_count = 1;
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const double gain = exp2(clf_number(stage, "exposure"));
    for (int64_t i = 0; i < clf_array_count(out); i++) {
        const bool is_alpha = out->channels % 2 == 0 && (i + 1) % out->channels == 0;
        const double light = gain * in->samples[i], shown = light > 0.5 ? 1 - 0.25 / light : light;
        const double encoded =
            shown > CLF_SRGB_LINEAR_LIMIT
                ? CLF_SRGB_GAIN * pow(shown, 1.0 / CLF_SRGB_GAMMA) - CLF_SRGB_OFFSET
                : CLF_SRGB_SLOPE * shown;
        out->samples[i] = 255 * (is_alpha ? in->samples[i] : encoded);
    }
}

const clf_filter tonemap_filter = {
    .name = "tonemap",
    .summary = "Turns linear light into 8-bit sRGB for viewing",
    .notes = "Light up to 0.5 is kept, and above that it becomes 1 - 0.25 / light. The last of 2 "
             "or 4 channels is alpha, and is only scaled. An image with several layers gives its "
             "main picture. NaN becomes 0, and infinity 255.",
    .params =
        (const clf_param[]){
            {.name = "exposure",
             .type = CLF_PARAM_FLOAT,
             .help = "in stops: 1 doubles the light",
             .fallback = "0",
             .min = -100,
             .max = 100},
            {0},
        },
    .inputs = (const clf_port[]){{.name = "in",
                                  .help = "linear light",
                                  .types = CLF_TYPE_BIT(CLF_F16) | CLF_TYPE_BIT(CLF_F32)},
                                 {0}},
    .configure = configure,
    .pointwise = "tonemap.cl",
    .reference = reference,
    .examples = (const clf_example[]){{.args = "exposure=1.5"}, {0}},
};
