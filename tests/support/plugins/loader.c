/* `add_from_file` adds the number in a text file, or in data, to an image. It gives a note each
 * time that it is configured and each time that it reads the file, so that tests can count both. */
#include <clfilter/plugin.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const void *decode_data(const clf_stage *stage, const char *name, const void *data,
                               size_t bytes)
{
    clf_note(stage, "reading %s", name);
    char line[32] = "";
    memcpy(line, data, bytes < sizeof line ? bytes : sizeof line - 1);
    float *number = clf_allocate(stage, 1, sizeof *number);
    if (number)
        *number = (float)strtol(line, NULL, 10);
    return number;
}

static const void *decode(const clf_stage *stage, const char *path)
{
    char line[32] = "";
    FILE *file = fopen(path, "r");
    const bool has_line = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    if (!has_line) {
        clf_fail(stage, CLF_ERROR_FILE, "cannot read %s", path);
        return NULL;
    }
    return decode_data(stage, path, line, strlen(line));
}

static void configure(clf_stage *stage)
{
    clf_note(stage, "configuring");
    stage->numbers =
        clf_param_node(stage, "file")
            ? clf_load_data(stage, "file", "loader.1", decode_data)
            : clf_load_file(stage, clf_param_value(stage, "file")->text, "loader.1", decode);
    stage->number_count = 1;
}

/* The reference reads the decoded number in each run, which shows that it is still there. */
static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    for (int64_t i = 0; i < clf_array_count(out); i++)
        out->samples[i] = in->samples[i] + stage->numbers[0];
}

static const clf_filter add_from_file = {
    .name = "add_from_file",
    .summary = "Adds the number that a file holds",
    .params =
        (const clf_param[]){{"file", CLF_PARAM_TEXT, "the file", .flags = CLF_PARAM_TAKES_DATA},
                            {0}},
    .configure = configure,
    .pointwise = "loader.cl",
    .reference = reference,
};

static void record_meddler(clf_builder *builder)
{
    clf_note(builder->stage, "recording");
    clf_load_file((clf_stage *)builder->stage, "number.txt", "loader.1", decode);
}

static const clf_filter meddler = {
    .name = "meddler",
    .summary = "Loads a file when it is too late, since all devices share the stage by then",
    .record = record_meddler,
};

CLF_PLUGIN(&add_from_file, &meddler);
