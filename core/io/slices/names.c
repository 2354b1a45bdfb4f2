/* Finds the slices in a folder by their names, which must differ in just one number. */
#include "io/slices/slices.h"

#include <stdlib.h>

#define DIGITS "0123456789"

typedef struct listing {
    clf_reader *reader;
    slice_list *pictures;
    bool is_out_of_memory;
} listing;

static bool is_folder_in(const char *parent, const char *name)
{
    char path[OS_PATH_BYTES];
    os_file_info info;
    return snprintf(path, sizeof path, "%s/%s", parent, name) < OS_PATH_BYTES &&
           os_describe_path(path, &info) && info.is_folder;
}

/* Adds a name to the listing if it is that of a picture. Hidden files are skipped, which includes
 * the "._" files that macOS leaves beside each file on a foreign disk. */
static bool add_if_picture(void *user, const char *name)
{
    listing *list = user;
    clf_reader *reader = list->reader;
    const char *extension = reader->services->known_extension(name);
    if (name[0] == '.' || !extension || is_folder_in(reader->path, name))
        return true;
    const slice_file picture = {arena_string(&reader->memory, name, strlen(name)),
                                strlen(name) - strlen(".") - strlen(extension)};
    list->is_out_of_memory = !picture.name || !LIST_PUSH(*list->pictures, picture);
    return !list->is_out_of_memory;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The C library's tolower would follow the host program's locale. */
static int folded(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : (unsigned char)c;
}

/* Returns the number at `*b` minus the one at `*a`, and moves both past their digits. */
static double subtract_numbers(const char **a, const char **b)
{
    const unsigned long long from = strtoull(*a, NULL, 10), to = strtoull(*b, NULL, 10);
    *a += strspn(*a, DIGITS);
    *b += strspn(*b, DIGITS);
    return to >= from ? (double)(to - from) : -(double)(from - to);
}

typedef struct comparison {
    int order;   /* It is negative if the first name comes first, as with strcmp. */
    double step; /* If one number is all that differs, it grows by this much. Otherwise it is 0. */
} comparison;

/* Compares two names without their extensions. Case is ignored, and digits compare as whole
 * numbers, so that "slice2" comes before "slice10". */
static comparison compare_names(const slice_file *first, const slice_file *second)
{
    const char *a = first->name, *a_end = a + first->stem_length;
    const char *b = second->name, *b_end = b + second->stem_length;
    comparison result = {0};
    int differences = 0;
    while (a < a_end && b < b_end) {
        const bool are_numbers = is_digit(*a) && is_digit(*b);
        const double rise = are_numbers ? subtract_numbers(&a, &b) : folded(*b++) - folded(*a++);
        if (rise != 0 && differences++ == 0)
            result = (comparison){rise > 0 ? -1 : 1, are_numbers ? rise : 0};
    }
    const bool a_is_longer = a < a_end, b_is_longer = b < b_end;
    if (differences == 0)
        result.order = a_is_longer - b_is_longer;
    if (differences != 1 || a_is_longer || b_is_longer)
        result.step = 0;
    return result;
}

static bool is_numbered(const slice_file *picture)
{
    return strpbrk(picture->name, DIGITS) != NULL;
}

/* Orders pictures for qsort, with those that have a number before those that have none. */
static int compare_pictures(const void *a, const void *b)
{
    if (is_numbered(a) != is_numbered(b))
        return is_numbered(a) ? -1 : 1;
    return compare_names(a, b).order;
}

/* Checks that the same number changes from each name to the next, and warns if it skips. */
static clf_status check_series(const clf_reader *reader, const slice_list *slices, clf_error *err)
{
    const slice_file *first = &slices->at[0];
    double previous_step = 0;
    bool has_warned = false;
    for (size_t i = 1; i < slices->count; i++) {
        const slice_file *previous = &slices->at[i - 1], *current = &slices->at[i];
        const double step = compare_names(previous, current).step;
        if (step == 0 || compare_names(first, current).step == 0)
            return BAD_FILE(err,
                            "%s and %s are not slices of one series, whose names differ in a "
                            "single number",
                            step == 0 ? previous->name : first->name, current->name);
        if (!has_warned && i > 1 && step != previous_step) {
            reader_warn(reader, "the numbers are uneven around %s; a slice may be missing",
                        previous->name);
            has_warned = true;
        }
        previous_step = step;
    }
    return CLF_OK;
}

clf_status list_slices(clf_reader *reader, slice_list *slices, clf_error *err)
{
    listing list = {reader, slices};
    if (!os_list_folder(reader->path, add_if_picture, &list))
        return SYSTEM_ERROR(err);
    if (list.is_out_of_memory)
        return OUT_OF_MEMORY(err);
    if (slices->count > 1)
        qsort(slices->at, slices->count, sizeof *slices->at, compare_pictures);
    size_t numbered = 0;
    while (numbered < slices->count && is_numbered(&slices->at[numbered]))
        numbered++;
    if (numbered == 0)
        return BAD_FILE(err, "this is a folder, with no numbered slices such as slice1.tif in it");
    for (size_t i = numbered; i < slices->count; i++)
        reader_warn(reader, "%s has no number, and is left out", slices->at[i].name);
    slices->count = numbered;
    return check_series(reader, slices, err);
}
