/* Makes the inputs of a case so that they suit the filter's ports, and poisons parts of them. */
#include "check.h"

#include "common/text.h"
#include "common/trial.h"

#include <stdlib.h>
#include <string.h>

#define SIDE_NAME "@side"

/* A float that lies this far outside the noise wins any minimum or maximum, and fits in an f16. */
#define FAR_FLOAT 1000.0

/* Each type is tried with one channel count only, because each pair costs a kernel build. */
static const sample_format all_formats[TYPE_COUNT] = {{CLF_F32, 1}, {CLF_U8, 3},   {CLF_U16, 4},
                                                      {CLF_F16, 2}, {CLF_I16, 11}, {CLF_U32, 1},
                                                      {CLF_I32, 3}};

/* The core would convert 32-bit integers for a port that does not list them, which tests nothing
 * new. */
static bool takes_type(const clf_port *port, clf_type type)
{
    return port->types ? port->types & CLF_TYPE_BIT(type) : !clf_type_is_int32(type);
}

int64_t channels_for(const clf_port *port, int64_t wanted)
{
    return clf_max(port->max_channels ? clf_min(wanted, port->max_channels) : wanted,
                   port->min_channels);
}

size_t list_formats(const clf_filter *filter, const clf_example *example,
                    sample_format formats[TYPE_COUNT])
{
    const clf_port *port = clf_filter_input(filter, 0);
    size_t count = 0;
    for (size_t i = 0; i < TYPE_COUNT; i++) {
        const int64_t channels =
            example->channels ? example->channels : channels_for(port, all_formats[i].channels);
        if (takes_type(port, all_formats[i].type))
            formats[count++] = (sample_format){all_formats[i].type, channels};
    }
    return count;
}

/* Returns the input port that the text before `side` names, as in "mask=@side", or else NULL. */
static const clf_port *port_before(const clf_filter *filter, const char *text, const char *side)
{
    const char *end = side;
    while (end > text && (end[-1] == '=' || end[-1] == ' '))
        end--;
    const clf_port *port;
    for (size_t i = 1; (port = clf_filter_input(filter, i)); i++) {
        const size_t length = strlen(port->name);
        if ((size_t)(end - text) > length && (end - length)[-1] == ' ' &&
            strncmp(end - length, port->name, length) == 0)
            return port;
    }
    return NULL;
}

/* Gives a further input a type and a channel count that its port takes. */
static void suit_port(const clf_port *port, clf_image *shape)
{
    shape->channels = channels_for(port, clf_max(shape->channels, 1));
    for (size_t i = 0; i < TYPE_COUNT && !takes_type(port, shape->type); i++)
        shape->type = all_formats[i].type;
}

/* Adds an input for the mention of @side at `side`, and appends its name and the text up to `end`
 * to the pipeline. If two ports shared an image, one's reach could hide that the other's is too
 * small. */
static clf_status add_side(const test_case *test, const char *side, const char *end,
                           case_inputs *inputs, clf_error *err)
{
    const size_t index = inputs->count++;
    const char *rest = side + strlen(SIDE_NAME);
    char *start = inputs->pipeline;
    inputs->pipeline =
        text_printf("%s@%s%.*s", start, trial_input_names[index], (int)(end - rest), rest);
    free(start);
    if (!inputs->pipeline)
        return OUT_OF_MEMORY(err);
    clf_image shape = side_shape(test->example, &test->shape);
    const clf_port *port = port_before(test->filter, test->pipeline, side);
    if (port)
        suit_port(port, &shape);
    inputs->names[index] = port ? port->name : "side";
    return example_noise(test->example, &shape, index, &inputs->images[index], err);
}

/* Returns the next mention of @side, or else the end of the text. */
static const char *find_side(const char *text)
{
    const char *side = strstr(text, SIDE_NAME);
    return side ? side : text + strlen(text);
}

clf_status inputs_create(const test_case *test, case_inputs *inputs, clf_error *err)
{
    const char *side = find_side(test->pipeline);
    *inputs =
        (case_inputs){.pipeline = text_printf("%.*s", (int)(side - test->pipeline), test->pipeline),
                      .names = {clf_filter_input(test->filter, 0)->name},
                      .count = 1};
    if (!inputs->pipeline)
        return OUT_OF_MEMORY(err);
    for (size_t i = 0; i < MAX_TRIAL_INPUTS; i++)
        inputs->at[i] = &inputs->images[i];
    CLF_TRY(example_noise(test->example, &test->shape, 0, &inputs->images[0], err));
    while (*side) {
        if (inputs->count == MAX_TRIAL_INPUTS)
            return MISMATCH(err, "the example has more inputs than a filter can have");
        const char *next = find_side(side + 1);
        CLF_TRY(add_side(test, side, next, inputs, err));
        side = next;
    }
    return CLF_OK;
}

void inputs_free(case_inputs *inputs)
{
    free(inputs->pipeline);
    for (size_t i = 0; i < inputs->count; i++)
        clf_image_free(&inputs->images[i]);
}

/* ---- Poison ------------------------------------------------------------------------------- */

static void poison_sample(const clf_example *example, poison_kind kind, clf_type type,
                          unsigned char *sample)
{
    const size_t size = clf_type_size(type);
    const bool is_float = clf_type_is_float(type);
    /* A filter that states a range may use samples as indices, so the poison stays within it. */
    if (kind == POISON_EXTREME || has_sample_range(example)) {
        const sample_range range = noise_range(example, type);
        const double beyond = is_float && !has_sample_range(example) ? FAR_FLOAT : 0;
        double value;
        clf_samples_to_double(type, sample, &value, 1);
        value = 2 * value < range.least + range.most ? range.most + beyond : range.least - beyond;
        clf_samples_from_double(type, &value, sample, 1);
    } else if (is_float) {
        /* A filter with a long tail would carry a NaN everywhere, so it gets a zero. */
        memset(sample, example->long_tail ? 0 : POISON_BYTE, size);
    } else {
        for (size_t i = 0; i < size; i++)
            sample[i] ^= 0x80;
    }
}

bool poison_outside(const clf_example *example, poison_kind kind, const clf_box *kept,
                    const clf_image *image)
{
    const size_t size = clf_type_size(image->type), count = clf_image_bytes(image) / size;
    bool has_poison = false;
    for (size_t i = 0; i < count; i++) {
        if (box_holds(kept, image, i))
            continue;
        has_poison = true;
        poison_sample(example, kind, image->type, (unsigned char *)image->data + i * size);
    }
    return has_poison;
}
