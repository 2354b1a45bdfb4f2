/* Prints --list, --describe, --devices and --info as text, for people to read. */
#include "describe.h"

#include "os/process.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LINE_WIDTH = 90 };

static clf_status print_filters(const clf_context *ctx, clf_error *err)
{
    (void)err;
    const clf_filter *filter;
    for (size_t i = 0; (filter = clf_filter_at(ctx, i)); i++)
        if (!(filter->flags & CLF_FILTER_INTERNAL))
            os_print(stdout, "%-12s %s\n", filter->name, filter->summary);
    return CLF_OK;
}

/* Prints text in lines that are broken at spaces. */
static void print_paragraph(const char *text)
{
    for (size_t left = strlen(text); left > LINE_WIDTH;) {
        size_t length = LINE_WIDTH;
        while (length > 0 && text[length] != ' ')
            length--;
        if (length == 0)
            break;
        os_print(stdout, "%.*s\n", (int)length, text);
        text += length + 1;
        left -= length + 1;
    }
    puts(text);
}

static void print_param(const clf_param *param)
{
    printf("  %-11s %s\n  %-11s %s", param->name, param->help, "",
           param->choices ? param->choices : param_type_name(param->type));
    if (param->max >= FLT_MAX && param->min > -FLT_MAX)
        printf(", at least %.10g", param->min);
    else if (param->min != 0 || param->max != 0)
        printf(", %.10g to %.10g", param->min, param->max);
    if (param->fallback)
        printf("; default %s\n", param->fallback);
    else
        printf("; %s\n", param->optional ? "optional" : "required");
}

/* Lists the inputs or the outputs, unless there is only one. */
static void print_ports(const char *title, const clf_filter *filter, port_finder *port_at)
{
    if (!port_at(filter, 1))
        return;
    printf("\n%s:\n", title);
    const clf_port *port;
    for (size_t i = 0; (port = port_at(filter, i)); i++)
        printf("  %-11s %s%s\n", port->name, port->help ? port->help : "",
               port->optional ? " (optional)" : "");
}

static void print_tuning_choices(const clf_filter *filter)
{
    const clf_variant *variant;
    for (size_t i = 0; (variant = clf_filter_variant(filter, i)); i++)
        printf("%s%s%s", i == 0 ? "\nFor --tuning:\n  variant     " : "", variant->name,
               clf_filter_variant(filter, i + 1) ? ", " : "\n");
    const clf_tunable *tunable;
    for (size_t k = 0; (tunable = clf_filter_tunable(filter, k)); k++) {
        printf("  %-11s", tunable->name);
        for (size_t i = 0; i < CLF_COUNT(tunable->candidates) && tunable->candidates[i]; i++)
            printf("%s %d", i ? "," : "", tunable->candidates[i]);
        printf(": %s\n", tunable->help ? tunable->help : "");
    }
}

static clf_status print_filter(const clf_filter *filter, clf_error *err)
{
    (void)err;
    printf("%s: %s\n", filter->name, filter->summary);
    const clf_param *param;
    for (size_t i = 0; (param = clf_filter_param(filter, i)); i++) {
        fputs(i == 0 ? "\nParameters:\n" : "", stdout);
        print_param(param);
    }
    print_ports("Inputs", filter, clf_filter_input);
    print_ports("Outputs", filter, clf_filter_output);
    if (filter->notes) {
        putchar('\n');
        print_paragraph(filter->notes);
    }
    const clf_example *example;
    for (size_t i = 0; (example = clf_filter_example(filter, i)); i++)
        printf("%s  %s %s\n", i == 0 ? "\nExamples:\n" : "", filter->name, example->args);
    print_tuning_choices(filter);
    return CLF_OK;
}

static clf_status print_devices(clf_context *ctx, const clf_device_info *chosen, clf_error *err)
{
    (void)err;
    const clf_device_info *info;
    for (size_t i = 0; (info = clf_device_at(ctx, i)); i++)
        os_print(stdout, "%d%s %s (%s; %s, driver %s; %d compute units, %.1f GiB)\n", info->index,
                 info == chosen ? "*" : " ", info->name, info->kind, info->platform, info->driver,
                 info->compute_units, (double)info->memory / 0x1p30);
    return CLF_OK;
}

/* Prints a metadata entry that is an array of double, if there is one. */
static void print_numbers(const clf_metadata *metadata, const char *entry)
{
    size_t bytes;
    const double *numbers = clf_metadata_get(metadata, entry, &bytes);
    if (!numbers)
        return;
    printf("  %s:", entry);
    for (size_t i = 0; i < bytes / sizeof *numbers; i++)
        printf(" %g", numbers[i]);
    putchar('\n');
}

/* Prints the metadata of a camera's frame, if the file has any. */
static void print_camera(const clf_metadata *metadata)
{
    const char *pattern = clf_metadata_get(metadata, CLF_BAYER_PATTERN, NULL);
    if (pattern)
        printf("  %s: %s\n", CLF_BAYER_PATTERN, pattern);
    for (const char *const *entry = camera_entries; *entry; entry++)
        print_numbers(metadata, *entry);
}

/* Prints the spacing, if any is known, with a question mark for an axis that has none. */
static void print_spacing(const clf_image *shape)
{
    bool is_known = false;
    for (int axis = 0; axis < shape->rank; axis++)
        is_known |= shape->spacing[axis] > 0;
    for (int axis = 0; is_known && axis < shape->rank; axis++) {
        fputs(axis ? "x" : ", spacing ", stdout);
        if (shape->spacing[axis] > 0)
            printf("%g", shape->spacing[axis]);
        else
            putchar('?');
    }
    const char *unit = clf_metadata_get(shape->metadata, CLF_SPACING_UNIT, NULL);
    if (is_known && unit)
        os_print(stdout, " %s", unit);
}

/* Lists the images of a file that has several, with a star at the one that is described. */
static void print_images(const clf_reader *reader)
{
    const clf_file_image *image;
    for (size_t i = 0; (image = clf_reader_image(reader, i)); i++) {
        os_print(stdout, "%s%s --select %s: %" PRId64 "x%" PRId64, i ? "" : "Images:\n",
                 image->is_selected ? "*" : " ", image->select, image->width, image->height);
        if (image->depth > 1)
            printf("x%" PRId64, image->depth);
        printf(", %" PRId64 " channel%s, %s", image->channels, image->channels == 1 ? "" : "s",
               image->type ? clf_type_name(image->type) : "unreadable");
        if (image->frames > 1)
            printf(", %" PRId64 " frames", image->frames);
        os_print(stdout, "%s%s\n", *image->name ? ", named " : "", image->name);
    }
}

static clf_status print_file(const char *path, const clf_file_info *info, const clf_reader *reader,
                             clf_error *err)
{
    (void)err;
    const clf_image *shape = info->shape;
    os_print(stdout, "%s: %s, %" PRId64 "x%" PRId64, path, info->format, shape->width,
             shape->height);
    if (shape->rank == 3)
        printf("x%" PRId64, shape->depth);
    printf(", %" PRId64 " channel%s, %s", shape->channels, shape->channels == 1 ? "" : "s",
           clf_type_name(shape->type));
    if (info->frames > 1)
        printf(", %" PRId64 " frames", info->frames);
    if (info->frames > 1 && frame_interval_of(info) > 0)
        printf(" %g s apart", frame_interval_of(info));
    print_spacing(shape);
    const char *alpha = clf_metadata_get(shape->metadata, CLF_ALPHA, NULL);
    if (alpha)
        printf(", %s alpha", alpha);
    const char *axes = clf_metadata_get(shape->metadata, "axes", NULL);
    printf("%s%s\n", axes ? ", axes " : "", axes ? axes : "");
    const char *name = clf_metadata_get(shape->metadata, CLF_CHANNEL_NAMES, NULL);
    for (int64_t i = 0; name && i < shape->channels; i++, name += strlen(name) + 1)
        os_print(stdout, "  %" PRId64 ": %s\n", i, name);
    print_camera(shape->metadata);
    print_numbers(shape->metadata, CLF_CHROMATICITIES);
    print_images(reader);
    return CLF_OK;
}

static clf_status print_model(const char *path, const clf_metadata *about, clf_error *err)
{
    (void)err;
    const char *text = clf_metadata_get(about, "model_text", NULL);
    os_print(stdout, "%s: %s", path, text ? text : "\n");
    return CLF_OK;
}

const printer text_printer = {print_filters, print_filter, print_devices, print_file, print_model};
