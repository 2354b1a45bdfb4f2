/* The small helpers that this plugin's filters share. */
#include "statistics.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* This metadata entry has a letter for each axis of the array that a file held, as in "zyx". */
#define AXES_ENTRY "axes"

bool has_doubles(const clf_traits *traits)
{
    return strstr(traits->extensions, "cl_khr_fp64") != NULL;
}

int group_up_to(const clf_traits *traits, int wanted, int64_t item_bytes)
{
    while (wanted > 1 && ((size_t)wanted > traits->max_group_size ||
                          wanted * item_bytes > clf_gpu_local_bytes(traits)))
        wanted /= 2;
    return wanted;
}

int64_t power_of_two_from(int64_t count)
{
    int64_t power = 1;
    while (power < count)
        power *= 2;
    return power;
}

/* On a little-endian host, a narrow sample lies at the start of a word with the same value. */
uint32_t key_of_value(const clf_stage *stage, clf_type type, double value)
{
    uint32_t bits = 0;
    stage->core->from_double(type, &value, &bits, 1);
    return key_of_bits(type, bits);
}

double value_of_key(const clf_stage *stage, clf_type type, uint32_t key)
{
    const uint32_t bits = key ^ flipped_bits(type, !(key & sign_bit(type)));
    double value;
    stage->core->to_double(type, &bits, &value, 1);
    return value;
}

double rounded_to(const clf_stage *stage, clf_type type, double value)
{
    return value_of_key(stage, type, key_of_value(stage, type, value));
}

const clf_shape *replace_image(clf_stage *stage, clf_node result)
{
    clf_shape *image = stage->state = clf_allocate(stage, 1, sizeof *image);
    if (image)
        *image = *stage->in[0];
    clf_connect(stage, 0, result);
    return image;
}

int moved_axis(int axis, int projected)
{
    return axis == projected ? CLF_Z : axis - (axis > projected);
}

void rename_axes(clf_stage *stage, int projected)
{
    const char *given = clf_input_metadata(stage, 0, AXES_ENTRY, NULL);
    char names[sizeof "tzyxc"] = "";
    size_t count = 0;
    for (const char *at = given; at && *at && count + 1 < sizeof names; at++) {
        const int axis = (*at | ('a' - 'A')) - 'x';
        if (axis < CLF_X || axis > CLF_Z)
            names[count++] = *at;
        else if (axis != projected)
            names[count++] = "xyz"[moved_axis(axis, projected)];
    }
    clf_output_metadata(stage, 0, AXES_ENTRY, count ? names : NULL, count);
}

void set_small_output(clf_stage *stage, clf_type type, int64_t width, int64_t height,
                      int64_t channels)
{
    static const char *const entries[] = {
        CLF_CHANNEL_NAMES, CLF_SOURCE_CHANNELS, CLF_MAIN_LAYER,    CLF_ICC_PROFILE, CLF_ALPHA,
        CLF_SPACING_UNIT,  CLF_WORLD_TRANSFORM, CLF_BAYER_PATTERN, AXES_ENTRY};
    clf_shape *out = stage->out[0];
    *out = (clf_shape){.type = type,
                       .extent = {width, height, 1},
                       .channels = channels,
                       .rank = height > 1 ? 2 : 1,
                       .node = out->node};
    for (size_t i = 0; i < CLF_COUNT(entries); i++)
        clf_output_metadata(stage, 0, entries[i], NULL, 0);
}

int64_t count_populations(const clf_stage *stage, const clf_shape *image)
{
    return clf_number(stage, "per_channel") != 0 ? image->channels : 1;
}

clf_arg pass_on(const clf_stage *stage, const char *name)
{
    return (clf_arg){.name = name, .numbers = &clf_param_value(stage, name)->number};
}

uint32_t *words_of(const clf_stage *stage, const clf_array *array)
{
    const size_t count = (size_t)clf_array_count(array);
    uint32_t *words = clf_allocate(stage, count, sizeof *words);
    if (words)
        stage->core->from_double(CLF_U32, array->samples, words, count);
    return words;
}

phrase name_population(int64_t population, int64_t populations)
{
    phrase name = {""};
    if (populations > 1)
        snprintf(name.text, sizeof name.text, "channel %" PRId64 ": ", population);
    return name;
}
