/* Builds a U-Net from the names of its conv layers.
 *
 * The names are enc_conv or dec_conv, a level, and a letter if the level has several. The encoder
 * goes up from level 0 and halves the resolution after each level from 1 on, except the last. The
 * decoder comes back down, and starts each of those levels by upsampling and appending what the
 * encoder had at that resolution. Every conv layer is followed by a ReLU.
 */
#include "unet.h"

#include "../graph/regions.h"

#include <stdio.h>
#include <string.h>

/* The networks halve the resolution this often, so tiles must start on multiples of ALIGNMENT. */
enum { LEVELS = 4, ALIGNMENT = 1 << LEVELS };

enum { NAME_BYTES = 32, RANDOM_OUTPUTS = 3, BUDGET = 64 << 20 };

/* With random weights, each resolution has this many channels. The counts are small so that the C
 * reference is quick, and not all are whole planes so that partial planes get tested. */
static const int64_t random_widths[LEVELS + 1] = {12, 16, 40, 64, 80};

/* A network that is being built. */
typedef struct unet {
    network *net;
    const weight_file *file;
    int tensor; /* This is the latest. */
    bool has_failed;
} unet;

static void add_conv_layer(unet *u, layer_weights *layer)
{
    layer->inputs = tensor_of(u->net, u->tensor)->channels;
    u->has_failed = u->has_failed || !weights_load(u->net->stage, u->file, layer);
    if (u->has_failed)
        return;
    const window three = {.size = 3, .stride = 1, .dilation = 1, .before = 1, .after = 1};
    const convolution c = {
        {three, three, SINGLE_TAP}, layer->outputs, 1, layer->weights, layer->bias};
    u->net->label = layer->name;
    u->tensor = add_convolution(u->net, u->tensor, &c);
}

static bool has_layer(const unet *u, const char *part, int level, const char *letter)
{
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s_conv%d%s", part, level, letter);
    return weights_have_layer(u->file, name);
}

static void add_named_layer(unet *u, const char *part, int level, const char *letter,
                            int64_t random_outputs)
{
    char *name = network_allocate(u->net, NAME_BYTES, 1);
    if (!name)
        return;
    snprintf(name, NAME_BYTES, "%s_conv%d%s", part, level, letter);
    add_conv_layer(u, &(layer_weights){name, .outputs = random_outputs});
    u->tensor = add_step(u->net, STEP_MAX, u->tensor, 0);
}

/* Adds a level's conv layers: one without a letter, or else a, b and perhaps c. A file that has
 * none of them, and random weights, get the form that `is_usually_lettered` says. */
static void add_level(unet *u, const char *part, int level, bool is_usually_lettered,
                      int64_t random_outputs)
{
    if (!is_usually_lettered && !has_layer(u, part, level, "b")) {
        add_named_layer(u, part, level, "", random_outputs);
        return;
    }
    add_named_layer(u, part, level, "a", random_outputs);
    add_named_layer(u, part, level, "b", random_outputs);
    if (has_layer(u, part, level, "c"))
        add_named_layer(u, part, level, "c", random_outputs);
}

static void add_levels(unet *u)
{
    resampling pooling = unchanged_resampling();
    pooling.takes_maximum = true;
    pooling.axes[CLF_X].window = pooling.axes[CLF_Y].window = (window){2, 2, 1};
    /* The large network has no level 0, and more conv layers in level 1 instead. */
    const bool has_level_0 = !has_layer(u, "enc", 1, "b");

    int skipped[LEVELS + 1] = {u->tensor};
    if (has_level_0)
        add_level(u, "enc", 0, false, random_widths[0]);
    for (int level = 1; level <= LEVELS; level++) {
        add_level(u, "enc", level, false, random_widths[level]);
        u->tensor = skipped[level] = add_resampling(u->net, u->tensor, &pooling);
    }
    add_level(u, "enc", LEVELS + 1, true, random_widths[LEVELS]);
    for (int level = LEVELS; level >= 1 && !u->has_failed; level--) {
        tensor_source coarse = plain_source(u->net, u->tensor);
        coarse.up[CLF_X] = coarse.up[CLF_Y] = 2;
        u->tensor = add_join(u->net, add_move(u->net, coarse.channels, coarse), skipped[level - 1]);
        add_level(u, "dec", level, true, random_widths[level - 1]);
    }
    if (has_level_0)
        add_level(u, "dec", 0, false, RANDOM_OUTPUTS);
    else if (!has_layer(u, "dec", 1, "c"))
        add_named_layer(u, "dec", 1, "c", RANDOM_OUTPUTS);
}

/* Starts a network with its input. Returns false after failing the stage. */
static bool start(unet *u, const clf_stage *stage, int64_t channels, const int64_t *extent)
{
    u->net = network_create(stage, BUDGET);
    if (u->net)
        u->tensor = add_input(u->net, 0, channels, extent);
    if (u->net && u->net->status)
        clf_fail(stage, CLF_ERROR_IMAGE, "%s", u->net->message);
    return u->net && !u->net->status;
}

static const network *finish(unet *u)
{
    u->net->output = u->tensor;
    const network *fused = u->has_failed ? NULL : network_fuse(u->net);
    if (!fused)
        clf_fail(u->net->stage, u->net->status, "%s: %s", u->file->path, u->net->message);
    return fused;
}

/* Adds a copy of the latest tensor, with `after` more or fewer pixels. A network from image to
 * image starts and ends with one, because a conv layer can neither read nor write an image. */
static void add_copy(unet *u, const int64_t after[CLF_AXES], bool is_padded)
{
    tensor_source from = plain_source(u->net, u->tensor);
    memcpy(from.after, after, sizeof from.after);
    from.is_padded = is_padded;
    from.border.mode = CLF_CONSTANT;
    u->net->label = NULL;
    u->tensor = add_move(u->net, from.channels, from);
}

const network *load_conv_layer(clf_stage *stage, const weight_file *file, const char *name,
                               int64_t random_outputs, bool *fits_half)
{
    static const int64_t none[CLF_AXES];
    unet u = {.file = file};
    layer_weights layer = {name, .outputs = random_outputs};
    if (!start(&u, stage, stage->in[0]->channels, stage->in[0]->extent))
        return NULL;
    add_copy(&u, none, false);
    add_conv_layer(&u, &layer);
    add_copy(&u, none, false);
    *fits_half = layer.fits_half;
    return finish(&u);
}

/* Aligns the stage's tiles, and gives the extents of its input when rounded up to the alignment. */
static void align(clf_stage *stage, int64_t padded[CLF_AXES])
{
    for (int axis = 0; axis < CLF_AXES; axis++) {
        stage->alignment[axis] = axis == CLF_Z ? 1 : ALIGNMENT;
        padded[axis] = clf_round_up(stage->in[0]->extent[axis], stage->alignment[axis]);
    }
}

const network *load_unet(clf_stage *stage, const weight_file *file)
{
    const int64_t *extent = stage->in[0]->extent;
    int64_t padded[CLF_AXES];
    align(stage, padded);
    const int64_t x = padded[CLF_X] - extent[CLF_X], y = padded[CLF_Y] - extent[CLF_Y];
    unet u = {.file = file};
    if (!start(&u, stage, stage->in[0]->channels, extent))
        return NULL;
    add_copy(&u, (int64_t[]){x, y, 0}, true);
    add_levels(&u);
    add_copy(&u, (int64_t[]){-x, -y, 0}, false);
    return finish(&u);
}

const network *load_unet_on_tensors(clf_stage *stage, const weight_file *file, int64_t channels)
{
    int64_t padded[CLF_AXES];
    align(stage, padded);
    unet u = {.file = file};
    if (!start(&u, stage, channels, padded))
        return NULL;
    u.net->gives_tensor = true;
    add_levels(&u);
    return finish(&u);
}

int64_t unet_halo(const network *net)
{
    return network_halo(net, CLF_X, ALIGNMENT);
}
