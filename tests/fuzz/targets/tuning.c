/* A tuning file. It keeps its cases when another is saved, or is left alone if it is broken. */
#include "fuzz.h"

#include "tuning/tuning.h"

static const tuned_case added = {"a device", "box", "u8x1 halo=1,1,0", "variant=cpu,rows=2"};

/* Of several lines for the same work, the last counts. */
static const char *choices_for(const tuning_file *file, const tuned_case *wanted)
{
    for (size_t i = file->cases.count; i-- > 0;) {
        const tuned_case *one = &file->cases.at[i];
        if (!strcmp(one->device, wanted->device) && !strcmp(one->filter, wanted->filter) &&
            !strcmp(one->work, wanted->work))
            return one->choices;
    }
    return NULL;
}

static void check_kept(const char *path, tuning_file *before)
{
    tuning_file after = {0};
    clf_error err;
    REQUIRE_OK(tuning_load(path, &after, &err), &err);
    REQUIRE(LIST_PUSH(before->cases, added));
    for (size_t i = 0; i < before->cases.count; i++) {
        const char *kept = choices_for(&after, &before->cases.at[i]);
        REQUIRE(kept && strcmp(kept, choices_for(before, &before->cases.at[i])) == 0);
    }
    for (size_t i = 0; i < after.cases.count; i++)
        REQUIRE(choices_for(before, &after.cases.at[i]));
    tuning_free(&after);
}

static void check_untouched(const char *path, const uint8_t *data, size_t size)
{
    size_t bytes;
    void *content = read_file(path, &bytes);
    REQUIRE(bytes == size && memcmp(content, data, size) == 0);
    free(content);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char path[PATH_MAX];
    scratch_path(path, "tuning.txt");
    write_file(path, data, size);
    tuning_file file = {0};
    clf_error err = {0};
    const bool loads = succeeded(tuning_load(path, &file, &err), &err);
    REQUIRE(loads || file.cases.count == 0);
    const bool saves = succeeded(tuning_save(path, &added, 1, &err), &err);
    /* Saving can add a blank to a line that had no room for it. */
    REQUIRE(saves == loads || (loads && size > 4096 && strstr(err.message, "4094 bytes")));
    if (saves)
        check_kept(path, &file);
    else
        check_untouched(path, data, size);
    tuning_free(&file);
    return 0;
}
