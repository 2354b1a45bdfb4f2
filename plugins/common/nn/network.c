/* The structure of the two U-Nets, and the part of each tensor that an output tile needs. */
#include "network.h"

#include <stdlib.h>
#include <string.h>

/* The resolution is halved this often, so tiles must start on multiples of ALIGNMENT. */
enum { LEVELS = 4, ALIGNMENT = 1 << LEVELS };

enum { PRECISION_AUTO = 0, RANDOM_OUTPUTS = 3 };

/* One conv layer of a network. Every conv layer is followed by a ReLU. */
typedef struct step {
    const char *name;
    enum {
        PLAIN,
        POOLS,
        /* The result before it is the coarse input, and the encoder's tensor of the same resolution
         * is the direct input. */
        JOINS
    } kind;
} step;

static const step base_steps[] = {
    {"enc_conv0"},        {"enc_conv1", POOLS},  {"enc_conv2", POOLS}, {"enc_conv3", POOLS},
    {"enc_conv4", POOLS}, {"enc_conv5a"},        {"enc_conv5b"},       {"dec_conv4a", JOINS},
    {"dec_conv4b"},       {"dec_conv3a", JOINS}, {"dec_conv3b"},       {"dec_conv2a", JOINS},
    {"dec_conv2b"},       {"dec_conv1a", JOINS}, {"dec_conv1b"},       {"dec_conv0"},
};

static const step large_steps[MAX_LAYERS] = {
    {"enc_conv1a"},        {"enc_conv1b", POOLS}, {"enc_conv2a"},        {"enc_conv2b", POOLS},
    {"enc_conv3a"},        {"enc_conv3b", POOLS}, {"enc_conv4a"},        {"enc_conv4b", POOLS},
    {"enc_conv5a"},        {"enc_conv5b"},        {"dec_conv4a", JOINS}, {"dec_conv4b"},
    {"dec_conv3a", JOINS}, {"dec_conv3b"},        {"dec_conv2a", JOINS}, {"dec_conv2b"},
    {"dec_conv1a", JOINS}, {"dec_conv1b"},        {"dec_conv1c"},
};

/* A tile that is aligned depends on this many pixels beyond its edges. */
enum { BASE_HALO = 80, LARGE_HALO = 96 };

/* With random weights, each level has this many channels. The counts are small so that the C
 * reference is quick, and not all are whole planes so that partial planes get tested. */
static const int64_t random_widths[LEVELS + 1] = {12, 16, 40, 64, 80};

bool may_use_half(const clf_stage *stage, const clf_traits *traits)
{
    return has_matrix_units(traits) && clf_number(stage, "precision") == PRECISION_AUTO;
}

bool network_load(clf_stage *stage, const weight_file *file, int64_t channels, network *net)
{
    const bool is_large = weights_have_layer(file, "enc_conv1b");
    const step *steps = is_large ? large_steps : base_steps;
    net->count = (int)(is_large ? CLF_COUNT(large_steps) : CLF_COUNT(base_steps));
    net->halo = is_large ? LARGE_HALO : BASE_HALO;
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        net->extent[axis] = clf_round_up(stage->in[0]->extent[axis], ALIGNMENT);
        stage->alignment[axis] = ALIGNMENT;
    }

    int skipped[LEVELS + 1] = {0}; /* The encoder's tensor that each level passes to the decoder. */
    int64_t widths[MAX_LAYERS + 1] = {channels}; /* The channel count of each tensor. */
    for (int i = 0; i < net->count; i++) {
        const bool joins = steps[i].kind == JOINS, pools = steps[i].kind == POOLS;
        const int level = net->level[i + 1] = net->level[i] + pools - joins;
        net->direct[i] = joins ? skipped[level] : i;
        if (pools)
            skipped[level] = i + 1;
        net->layers[i] =
            (conv_layer){.name = steps[i].name,
                         .coarse = joins ? widths[i] : 0,
                         .direct = widths[net->direct[i]],
                         .outputs = i + 1 < net->count ? random_widths[level] : RANDOM_OUTPUTS,
                         .rectifies = true,
                         .pools = pools};
        if (!weights_load(stage, file, &net->layers[i]))
            return false;
        widths[i + 1] = net->layers[i].outputs;
    }
    return true;
}

/* The positions from `begin` up to `end` along one axis. A zeroed span is empty. */
typedef struct span {
    int64_t begin, end;
} span;

/* Widens `needed` to hold the part of `more` that lies inside a tensor of `length` pixels. */
static void widen(span *needed, span more, int64_t length)
{
    more = (span){clf_max(more.begin, 0), clf_min(more.end, length)};
    const bool is_first = needed->end == 0;
    *needed = is_first ? more
                       : (span){clf_min(needed->begin, more.begin), clf_max(needed->end, more.end)};
}

/* Fills in the span of each tensor along one axis, given that of the last. It walks back through
 * the network, so that each conv layer computes only what later ones need. */
static void find_spans(const network *net, int axis, span *spans)
{
    for (int i = net->count; i-- > 0;) {
        const conv_layer *layer = &net->layers[i];
        span *out = &spans[i + 1];
        if (layer->coarse)
            out->begin -= out->begin % 2;
        const int64_t length = net->extent[axis] >> net->level[net->direct[i]];
        const int scale = layer->pools ? 2 : 1;
        const span read = {out->begin * scale - 1, out->end * scale + 1};
        widen(&spans[net->direct[i]], read, length);
        if (layer->coarse)
            widen(&spans[i], (span){read.begin / 2, clf_div_up(read.end, 2)}, length / 2);
    }
}

void network_tensors(clf_builder *builder, const conv_method *method, const network *net,
                     clf_view tensors[MAX_LAYERS + 1])
{
    const clf_box *out = &builder->out[0]->box;
    span spans[2][MAX_LAYERS + 1] = {0};
    for (int axis = CLF_X; axis <= CLF_Y; axis++) {
        spans[axis][net->count] = (span){out->origin[axis], out->origin[axis] + out->extent[axis]};
        find_spans(net, axis, spans[axis]);
    }
    for (int i = 0; i <= net->count; i++) {
        const span x = spans[CLF_X][i], y = spans[CLF_Y][i];
        const clf_box box = {{x.begin, y.begin}, {x.end - x.begin, y.end - y.begin}};
        const int64_t channels = i ? net->layers[i - 1].outputs : net->layers[0].direct;
        tensors[i] = i < net->count ? make_tensor(builder, method, channels, box)
                                    : make_last_tensor(builder, method, channels, box);
    }
}

/* Returns whether the result of conv layer i is read by the next one, and by no other. */
static bool feeds_only_next(const network *net, int i)
{
    for (int later = i + 2; later < net->count; later++)
        if (net->direct[later] == i + 1)
            return false;
    return i + 1 < net->count && net->direct[i + 1] == i + 1;
}

void network_record(clf_builder *builder, const conv_method *method, const network *net,
                    const clf_view *tensors)
{
    for (int i = 0; i < net->count; i++) {
        const clf_view coarse = tensors[i], direct = tensors[net->direct[i]];
        if (method->record_pair && feeds_only_next(net, i) &&
            method->record_pair(builder, &net->layers[i],
                                &(conv_views){coarse, direct, tensors[i + 2]}))
            i++;
        else
            method->record(builder, &net->layers[i], &(conv_views){coarse, direct, tensors[i + 1]});
    }
}

/* Copies the top-left part that two arrays have in common. Their channel counts must be equal. */
static void copy_corner(const clf_array *from, const clf_array *to)
{
    const int64_t row = clf_min(from->extent[CLF_X], to->extent[CLF_X]) * to->channels;
    for (int64_t y = 0; y < clf_min(from->extent[CLF_Y], to->extent[CLF_Y]); y++)
        memcpy(to->samples + y * to->extent[CLF_X] * to->channels,
               from->samples + y * from->extent[CLF_X] * to->channels,
               (size_t)row * sizeof(double));
}

void network_reference(const clf_stage *stage, const network *net, const clf_array *in,
                       const clf_array *out)
{
    clf_array tensors[MAX_LAYERS + 1] = {0};
    for (int i = 0; i <= net->count; i++) {
        clf_array *tensor = &tensors[i];
        *tensor = (clf_array){
            .extent = {net->extent[CLF_X] >> net->level[i], net->extent[CLF_Y] >> net->level[i], 1},
            .channels = i ? net->layers[i - 1].outputs : in->channels};
        tensor->samples = calloc((size_t)clf_array_count(tensor), sizeof(double));
        if (!tensor->samples) {
            clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
            break;
        }
        const conv_layer *layer = i ? &net->layers[i - 1] : NULL;
        if (layer)
            conv_reference(stage, layer, layer->coarse ? tensor - 1 : NULL,
                           &tensors[net->direct[i - 1]], tensor);
        else
            copy_corner(in, tensor);
        if (i == net->count)
            copy_corner(tensor, out);
    }
    for (int i = 0; i <= MAX_LAYERS; i++)
        free(tensors[i].samples);
}
