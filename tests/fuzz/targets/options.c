/* Fuzzes two values of clfilter-run's options: a numbered path, and --spacing. */
#include "fuzz.h"

// NOLINTBEGIN(bugprone-suspicious-include): these files are part of a program, not of a library.
#include "run/numbered.c"
#include "run/spacing.c"
// NOLINTEND(bugprone-suspicious-include)

static void check_pattern(const char *pattern)
{
    clf_error err = {0};
    if (!succeeded(check_number_fields(pattern, &err), &err) || !count_number_fields(pattern))
        return;
    char *first = numbered_path(pattern, "%d%s", (int64_t[]){0, 0});
    char *last = numbered_path(pattern, "%d%s", (int64_t[]){INT64_MAX, INT64_MAX});
    REQUIRE(first && last && strcmp(first, last) != 0);
    free(first);
    free(last);
}

static void check_spacing(const char *value)
{
    static const double flipped[] = {-1, 0, 0, 3, 0, 1, 0, 0, 0, 0, 1, 0};
    clf_image scan = {.type = CLF_U8, .width = 4, .height = 5, .depth = 6, .rank = 3}, mask;
    clf_error err = {0};
    REQUIRE_OK(clf_metadata_set(&scan.metadata, CLF_WORLD_TRANSFORM, flipped, sizeof flipped, &err),
               &err);
    REQUIRE_OK(clf_image_describe(&scan, &mask, &err), &err);
    if (succeeded(apply_spacing(value, (clf_image *[]){&scan, &mask}, 2, &err), &err))
        REQUIRE(scan.spacing[CLF_X] > 0 && mask.spacing[CLF_X] == scan.spacing[CLF_X]);
    clf_image_free(&scan);
    clf_image_free(&mask);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *value = text_of(data, size);
    check_pattern(value);
    check_spacing(value);
    free(value);
    return 0;
}
