/* Prints --list, --describe, --devices and --info as JSON, for programs to read.
 *
 * In the formats of json_pack, "s*" and "o*" leave an entry out if its value is NULL, and "o?"
 * writes null.
 */
#include "describe.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KEY_BYTES = 64 };

/* Prints a document and frees it. A NULL document means that it could not be built. */
static clf_status print(json_t *document, clf_error *err)
{
    const bool printed = document && json_dumpf(document, stdout, JSON_INDENT(2)) == 0;
    json_decref(document);
    putchar('\n');
    return printed ? CLF_OK : CLF_FAIL(err, CLF_ERROR_FILE, "could not write JSON");
}

/* Turns "a|b|c" into an array of strings, and NULL into NULL. */
static json_t *choices_json(const char *choices)
{
    json_t *list = choices ? json_array() : NULL;
    for (const char *end; choices; choices = *end ? end + 1 : NULL) {
        end = choices + strcspn(choices, "|");
        json_array_append_new(list, json_stringn(choices, (size_t)(end - choices)));
    }
    return list;
}

static json_t *params_json(const clf_filter *filter)
{
    json_t *list = json_array();
    const clf_param *param;
    for (size_t i = 0; (param = clf_filter_param(filter, i)); i++) {
        const bool has_range = param->min != 0 || param->max != 0;
        json_array_append_new(
            list, json_pack("{ss ss ss sb ss* so* so* so*}", "name", param->name, "type",
                            param_type_name(param->type), "help", param->help, "required",
                            !param->fallback && !param->optional, "default", param->fallback, "min",
                            has_range ? json_real(param->min) : NULL, "max",
                            has_range ? json_real(param->max) : NULL, "choices",
                            choices_json(param->choices)));
    }
    return list;
}

static json_t *ports_json(const clf_filter *filter, port_finder *port_at)
{
    json_t *list = json_array();
    const clf_port *port;
    for (size_t i = 0; (port = port_at(filter, i)); i++)
        json_array_append_new(list, json_pack("{ss ss* sb}", "name", port->name, "help", port->help,
                                              "required", !port->optional));
    return list;
}

static json_t *filter_json(const clf_filter *filter)
{
    json_t *examples = json_array(), *variants = json_array();
    const clf_example *example;
    for (size_t i = 0; (example = clf_filter_example(filter, i)); i++)
        json_array_append_new(examples, json_string(example->args));
    const clf_variant *variant;
    for (size_t i = 0; (variant = clf_filter_variant(filter, i)); i++)
        json_array_append_new(variants, json_string(variant->name));
    return json_pack("{ss ss ss* so so so so so}", "name", filter->name, "summary", filter->summary,
                     "notes", filter->notes, "parameters", params_json(filter), "inputs",
                     ports_json(filter, clf_filter_input), "outputs",
                     ports_json(filter, clf_filter_output), "examples", examples, "variants",
                     variants);
}

static clf_status print_filter(const clf_filter *filter, clf_error *err)
{
    return print(filter_json(filter), err);
}

static clf_status print_filters(const clf_context *ctx, clf_error *err)
{
    json_t *list = json_array();
    const clf_filter *filter;
    for (size_t i = 0; (filter = clf_filter_at(ctx, i)); i++)
        if (!(filter->flags & CLF_FILTER_INTERNAL))
            json_array_append_new(list, filter_json(filter));
    return print(list, err);
}

static clf_status print_devices(clf_context *ctx, const clf_device_info *chosen, clf_error *err)
{
    json_t *list = json_array();
    const clf_device_info *info;
    for (size_t i = 0; (info = clf_device_at(ctx, i)); i++)
        json_array_append_new(
            list,
            json_pack("{si ss ss ss ss si sI sI sb sb}", "index", info->index, "name", info->name,
                      "kind", info->kind, "platform", info->platform, "driver", info->driver,
                      "compute_units", info->compute_units, "memory", (json_int_t)info->memory,
                      "largest_allocation", (json_int_t)info->largest_allocation,
                      "shares_host_memory", info->shares_host_memory, "selected", info == chosen));
    return print(list, err);
}

/* Returns a metadata entry that is an array of double, or NULL if there is none. */
static json_t *numbers_json(const clf_metadata *metadata, const char *entry)
{
    size_t bytes;
    const double *numbers = clf_metadata_get(metadata, entry, &bytes);
    json_t *list = numbers ? json_array() : NULL;
    for (size_t i = 0; numbers && i < bytes / sizeof *numbers; i++)
        json_array_append_new(list, json_real(numbers[i]));
    return list;
}

/* Returns the metadata of a camera's frame, or NULL for any other image. */
static json_t *camera_json(const clf_metadata *metadata)
{
    const char *pattern = clf_metadata_get(metadata, CLF_BAYER_PATTERN, NULL);
    json_t *camera = pattern ? json_pack("{ss}", CLF_BAYER_PATTERN, pattern) : NULL;
    for (const char *const *entry = camera_entries; camera && *entry; entry++) {
        json_t *list = numbers_json(metadata, *entry);
        if (list)
            json_object_set_new(camera, *entry, list);
    }
    return camera;
}

/* Returns the images of a file that has several, or else NULL. */
static json_t *images_json(const clf_reader *reader)
{
    json_t *list = clf_reader_image(reader, 0) ? json_array() : NULL;
    const clf_file_image *image;
    for (size_t i = 0; (image = clf_reader_image(reader, i)); i++)
        json_array_append_new(
            list, json_pack("{so? so? sI sI sI sI ss? sI sb}", "select", json_string(image->select),
                            "name", json_string(image->name), "width", (json_int_t)image->width,
                            "height", (json_int_t)image->height, "depth", (json_int_t)image->depth,
                            "channels", (json_int_t)image->channels, "type",
                            image->type ? clf_type_name(image->type) : NULL, "frames",
                            (json_int_t)image->frames, "selected", image->is_selected));
    return list;
}

static clf_status print_file(const char *path, const clf_file_info *info, const clf_reader *reader,
                             clf_error *err)
{
    const double interval = frame_interval_of(info);
    const clf_image *shape = info->shape;
    const char *name = clf_metadata_get(shape->metadata, CLF_CHANNEL_NAMES, NULL);
    json_t *names = name ? json_array() : NULL;
    for (int64_t i = 0; name && i < shape->channels; i++, name += strlen(name) + 1)
        if (json_array_append_new(names, json_string(name)))
            json_array_append_new(names, json_null());
    /* A path or name that is not UTF-8 has no JSON form, and becomes null. */
    return print(json_pack("{so? ss sI sI sI sI ss sI ss* so* s[fff] so* so* so* so* so* so*}",
                           "path", json_string(path), "format", info->format, "width",
                           (json_int_t)shape->width, "height", (json_int_t)shape->height, "depth",
                           (json_int_t)shape->depth, "channels", (json_int_t)shape->channels,
                           "type", clf_type_name(shape->type), "frames", (json_int_t)info->frames,
                           "axes", clf_metadata_get(shape->metadata, "axes", NULL), "channel_names",
                           names, "spacing", shape->spacing[CLF_X], shape->spacing[CLF_Y],
                           shape->spacing[CLF_Z], "spacing_unit",
                           json_string(clf_metadata_get(shape->metadata, CLF_SPACING_UNIT, NULL)),
                           "frame_interval", interval > 0 ? json_real(interval) : NULL, "alpha",
                           json_string(clf_metadata_get(shape->metadata, CLF_ALPHA, NULL)),
                           "camera", camera_json(shape->metadata), CLF_CHROMATICITIES,
                           numbers_json(shape->metadata, CLF_CHROMATICITIES), "images",
                           images_json(reader)),
                 err);
}

/* Returns the value of a fact, whose text runs to the end of its line. */
static json_t *fact_json(char mark, const char *text)
{
    char *end;
    const json_int_t number = strtoll(text, &end, 10);
    switch (mark) {
    case '{': return json_object();
    case '[': return json_array();
    case 's': return json_stringn(text, strcspn(text, "\n"));
    case 'i': return json_integer(number);
    case 'r': return json_real((double)number / (double)strtoll(end + (*end == '/'), NULL, 10));
    case 'b': return json_boolean(number);
    default: return json_null();
    }
}

/* Adds a model's facts to a mapping or a list, up to the line that closes it. Returns the rest. */
static const char *add_facts(json_t *parent, const char *lines)
{
    for (const char *tab, *end; (tab = strchr(lines, '\t')) && (end = strchr(tab, '\n'));) {
        const char mark = *lines;
        if (mark == ')')
            return end + 1;
        char key[MAX_KEY_BYTES];
        snprintf(key, sizeof key, "%.*s", (int)(tab - lines - 1), lines + 1);
        json_t *value = fact_json(mark, tab + 1);
        lines = mark == '{' || mark == '[' ? add_facts(value, end + 1) : end + 1;
        if (json_is_array(parent))
            json_array_append_new(parent, value);
        else
            json_object_set_new(parent, key, value);
    }
    return lines;
}

static clf_status print_model(const char *path, const clf_metadata *about, clf_error *err)
{
    json_t *document = json_pack("{so?}", "path", json_string(path));
    const char *facts = clf_metadata_get(about, "model_facts", NULL);
    add_facts(document, facts ? facts : "");
    return print(document, err);
}

const printer json_printer = {print_filters, print_filter, print_devices, print_file, print_model};
