/* Works out which of --axes, --raw, --select and --spacing are meant for an input. */
#include "inputs.h"

#include "model.h"
#include "spacing.h"

#include <string.h>

/* Returns the value that an option such as --select has for an input, or NULL. A value without a
 * name is for the main input. */
static const char *value_for(const command *cmd, const named_list *list, const named *input)
{
    const named *found = find_named(list, input->name);
    if (!found && is_main_input(cmd, input->name))
        found = find_named(list, "");
    if (!found && !*input->name)
        found = find_named(list, MAIN_INPUT);
    return found ? found->value : NULL;
}

static clf_file_options file_options_for(const command *cmd, const named *input)
{
    return (clf_file_options){.size = sizeof(clf_file_options),
                              .axes = value_for(cmd, &cmd->axes, input),
                              .raw = value_for(cmd, &cmd->raw, input),
                              .select = value_for(cmd, &cmd->select, input),
                              .warn = print_warning,
                              .flags = CLF_FILE_KEEPS_INT32};
}

static clf_status open_with_axes(const command *cmd, const named *input, clf_reader **reader,
                                 clf_error *err)
{
    clf_file_options file = file_options_for(cmd, input);
    const named *common = find_named(&cmd->axes, "");
    if (!file.axes && common)
        file.axes = common->value;
    const clf_status status = clf_reader_create(input->value, &file, reader, err);
    const bool has_common_axes = common && file.axes == common->value;
    if (status != CLF_ERROR_USAGE || !has_common_axes || cmd->files.inputs.count <= 1)
        return status;
    /* An --axes without a name need not suit every input, for example a kernel. That input is then
     * read with its default axes. Extents, though, are surely meant for the main input. */
    const bool is_main = is_main_input(cmd, input->name);
    file.axes = NULL;
    if ((is_main && strchr(common->value, '=')) ||
        clf_reader_create(input->value, &file, reader, NULL))
        return status;
    if (is_main) {
        clf_error_set(err, CLF_OK, "%s, so it is read without --axes", err->message);
        print_warning(NULL, err->message);
    }
    return CLF_OK;
}

clf_status open_input(const command *cmd, const named *input, clf_reader **reader, clf_error *err)
{
    const clf_status status = open_with_axes(cmd, input, reader, err);
    const char *path = input->value;
    if (status && looks_like_model(path))
        clf_error_set(err, status,
                      "%s\nIf it is a model, run it with -i IMAGE -o RESULT onnx model=%s, or "
                      "describe it with --info",
                      err->message, path);
    return status;
}

static bool has_axes(const clf_image *shape, const char *wanted)
{
    const char *axes = clf_metadata_get(shape->metadata, "axes", NULL);
    return axes && strcmp(axes, wanted) == 0;
}

bool could_be_broadcast_volume(const command *cmd, const named *input, const clf_reader *reader,
                               const clf_image *other)
{
    const clf_file_info *info = clf_reader_info(reader);
    const clf_image *own = info->shape;
    const bool was_guessed = !file_options_for(cmd, input).axes && !find_named(&cmd->axes, "") &&
                             strcmp(info->format, "NPY") == 0;
    return was_guessed && has_axes(own, "yxc") && own->channels == 1 && has_axes(other, "zyx") &&
           (own->height == 1 || own->height == other->depth) &&
           (own->width == 1 || own->width == other->height);
}

clf_status reopen_as_volume(const command *cmd, const named *input, clf_reader **reader,
                            clf_error *err)
{
    if (is_pipe(input->value))
        return CLF_FAIL(err, CLF_ERROR_USAGE,
                        "%s may be a picture or a volume; add --axes %s=yxc or --axes %s=zyx",
                        input->value, input->name, input->name);
    clf_file_options file = file_options_for(cmd, input);
    file.axes = "zyx";
    clf_reader_destroy(reader);
    return clf_reader_create(input->value, &file, reader, err);
}

clf_status open_subject(const command *cmd, clf_reader **reader, clf_error *err)
{
    clf_file_options file = file_options_for(cmd, &(named){.value = cmd->subject});
    /* A pipe can be read only once, so it gets no second try. */
    if (!file.select && is_pipe(cmd->subject))
        file.select = "0";
    const clf_status status = clf_reader_create(cmd->subject, &file, reader, err);
    if (!status || file.select)
        return status;
    file.select = "0";
    if (!clf_reader_create(cmd->subject, &file, reader, NULL) && clf_reader_image(*reader, 1))
        return CLF_OK;
    clf_reader_destroy(reader);
    return status;
}

clf_status set_input_spacings(const command *cmd, const named *inputs, clf_image *shapes,
                              size_t count, clf_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const char *value = value_for(cmd, &cmd->spacing, &inputs[i]);
        if (!value)
            continue;
        /* The main input takes along the others that have no --spacing of their own. */
        clf_image *images[MAX_FILES] = {&shapes[i]};
        size_t image_count = 1;
        for (size_t k = 0; k < count && is_main_input(cmd, inputs[i].name); k++)
            if (!value_for(cmd, &cmd->spacing, &inputs[k]))
                images[image_count++] = &shapes[k];
        CLF_TRY(apply_spacing(value, images, image_count, err));
    }
    return CLF_OK;
}

bool warn_of_rounding(const char *path, clf_type type, const void *samples, size_t count)
{
    bool is_rounded = false;
    for (size_t i = 0; i < count && !is_rounded; i++) {
        const double value = type == CLF_U32 ? (double)((const uint32_t *)samples)[i]
                                             : ((const int32_t *)samples)[i];
        is_rounded = (float)value != value;
    }
    if (is_rounded) {
        clf_error warning;
        clf_error_set(&warning, CLF_OK, "%s: %s values were rounded to f32", path,
                      type == CLF_U32 ? "uint32" : "int32");
        print_warning(NULL, warning.message);
    }
    return is_rounded;
}
