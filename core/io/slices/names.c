/* Finds the series of files in a folder by their names, which differ only in their numbers. */
#include "io/slices/internal.h"

#include <stdlib.h>

#define DIGITS "0123456789"

/* Up to MOST_PREVIEWS files with like names are still no series of their own, if the folder's
 * series is SERIES_PER_PREVIEW times as long. */
enum { MOST_PREVIEWS = 3, SERIES_PER_PREVIEW = 10 };

/* A warning names this many of the files that are left out. */
enum { MOST_NAMED = 5 };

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
    return strcspn(picture->name, DIGITS) < picture->stem_length;
}

/* Compares two names as strcmp does, but takes all numbers for equal, and ignores the case and the
 * extensions. The files of one series are equal in this way. */
static int compare_patterns(const slice_file *first, const slice_file *second)
{
    const char *a = first->name, *a_end = a + first->stem_length;
    const char *b = second->name, *b_end = b + second->stem_length;
    while (a < a_end && b < b_end) {
        if (is_digit(*a) && is_digit(*b))
            subtract_numbers(&a, &b);
        else if (folded(*a++) != folded(*b++))
            return folded(a[-1]) - folded(b[-1]);
    }
    return (a < a_end) - (b < b_end);
}

/* Orders pictures for qsort, so that each series lies together and in the order of its numbers. */
static int compare_pictures(const void *a, const void *b)
{
    const int order = compare_patterns(a, b);
    return order ? order : compare_names(a, b).order;
}

/* ---- Choosing the series ------------------------------------------------------------------ */

/* A group is the adjacent files of a sorted list whose names differ only in their numbers. */
typedef struct group {
    size_t first, count;
} group;

/* Returns the group that starts at `first`. Past the end of the list, it is empty. */
static group group_at(const slice_list *pictures, size_t first)
{
    group found = {first, 0};
    while (first + found.count < pictures->count &&
           compare_patterns(&pictures->at[first], &pictures->at[first + found.count]) == 0)
        found.count++;
    return found;
}

static group next_group(const slice_list *pictures, group previous)
{
    return group_at(pictures, previous.first + previous.count);
}

static clf_status refuse_pair(const slice_file *a, const slice_file *b, clf_error *err)
{
    return BAD_FILE(err,
                    "%s and %s are not slices of one series, whose names differ in a single number",
                    a->name, b->name);
}

static bool are_strays(size_t count, size_t series_count)
{
    return count == 1 || (count <= MOST_PREVIEWS && count * SERIES_PER_PREVIEW <= series_count);
}

/* Counts a group's pictures. One that was saved in several formats counts once. */
static size_t count_pictures(const slice_list *pictures, group g)
{
    size_t count = g.count > 0;
    for (size_t i = g.first + 1; i < g.first + g.count; i++)
        count += compare_names(&pictures->at[i - 1], &pictures->at[i]).order != 0;
    return count;
}

/* Finds the longest series, and checks that all other pictures are strays, such as previews. */
static clf_status find_series(const slice_list *pictures, group *series, clf_error *err)
{
    *series = (group){0};
    size_t numbered = 0, longest = 0;
    for (group g = group_at(pictures, 0); g.count; g = next_group(pictures, g)) {
        if (!is_numbered(&pictures->at[g.first]))
            continue;
        const size_t count = count_pictures(pictures, g);
        numbered += count;
        *series = count > longest ? g : *series;
        longest = count > longest ? count : longest;
    }
    if (numbered == 0)
        return BAD_FILE(err, "this is a folder, with no numbered slices such as slice1.tif in it");
    /* Two files may have like names by chance, so they count only as the majority. */
    const bool is_dominant = longest > 2 || 2 * longest > numbered;
    for (group g = group_at(pictures, 0); g.count; g = next_group(pictures, g)) {
        const bool is_stray = is_dominant && are_strays(count_pictures(pictures, g), longest);
        if (g.first != series->first && is_numbered(&pictures->at[g.first]) && !is_stray)
            return refuse_pair(&pictures->at[series->first], &pictures->at[g.first], err);
    }
    return CLF_OK;
}

static const char *extension_of(const slice_file *picture)
{
    return picture->name + picture->stem_length;
}

/* Returns whether a file of a sorted series has the name of a neighbour, but for its extension. */
static bool has_twin(const slice_file *files, size_t count, size_t i)
{
    return (i > 0 && compare_names(&files[i - 1], &files[i]).order == 0) ||
           (i + 1 < count && compare_names(&files[i], &files[i + 1]).order == 0);
}

/* Moves a few copies of slices in another format, such as slice5.png, to just after the series. */
static void set_copies_aside(slice_list *pictures, group *series)
{
    slice_file *files = pictures->at + series->first;
    size_t single = 0, copies[MOST_PREVIEWS + 1], count = 0;
    while (single < series->count && has_twin(files, series->count, single))
        single++;
    for (size_t i = 0; single < series->count && i < series->count && count <= MOST_PREVIEWS; i++)
        if (has_twin(files, series->count, i) &&
            !same_name(extension_of(&files[i]), extension_of(&files[single])))
            copies[count++] = i;
    if (!are_strays(count, series->count - count))
        return;
    while (count > 0) {
        const size_t at = copies[--count];
        const slice_file copy = files[at];
        memmove(&files[at], &files[at + 1], (--series->count - at) * sizeof *files);
        files[series->count] = copy;
    }
}

static void warn_of_strays(const clf_reader *reader, const slice_list *pictures, group series)
{
    const size_t count = pictures->count - series.count;
    clf_error names = {0};
    for (size_t i = 0; i < count && i < MOST_NAMED; i++)
        clf_error_set(&names, CLF_OK, "%s%s%.100s", names.message, i ? ", " : "",
                      pictures->at[i < series.first ? i : i + series.count].name);
    if (count > MOST_NAMED)
        clf_error_set(&names, CLF_OK, "%s and %zu more", names.message, count - MOST_NAMED);
    if (count > 0)
        reader_warn(reader, "%s %s left out, as no part of the series that starts with %s",
                    names.message, count == 1 ? "is" : "are", pictures->at[series.first].name);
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
    group series;
    CLF_TRY(find_series(slices, &series, err));
    set_copies_aside(slices, &series);
    warn_of_strays(reader, slices, series);
    memmove(slices->at, slices->at + series.first, series.count * sizeof *slices->at);
    slices->count = series.count;
    return CLF_OK;
}

/* ---- Checking the numbers ----------------------------------------------------------------- */

/* Checks that one number changes from each name to the next among `count` files that lie `stride`
 * apart, and always the same one. It warns once if that number skips. */
static clf_status check_line(const clf_reader *reader, const slice_file *first, size_t stride,
                             size_t count, bool *has_warned, clf_error *err)
{
    double previous_step = 0;
    for (size_t i = 1; i < count; i++) {
        const slice_file *current = first + i * stride, *previous = current - stride;
        const double step = compare_names(previous, current).step;
        if (step <= 0 || compare_names(first, current).step == 0)
            return refuse_pair(step <= 0 ? previous : first, current, err);
        if (!*has_warned && i > 1 && step != previous_step) {
            reader_warn(reader, "the numbers are uneven around %s; a slice may be missing",
                        previous->name);
            *has_warned = true;
        }
        previous_step = step;
    }
    return CLF_OK;
}

/* Checks every line of files along every dimension. */
static clf_status check_grid(const clf_reader *reader, const slice_list *slices,
                             const page_split *order, bool *has_warned, clf_error *err)
{
    size_t stride = slices->count;
    for (int d = 0; d < order->count; d++) {
        const size_t extent = (size_t)order->dimensions[d].extent;
        stride /= extent;
        for (size_t i = 0; i < slices->count; i++)
            if (i / stride % extent == 0)
                CLF_TRY(check_line(reader, &slices->at[i], stride, extent, has_warned, err));
    }
    return CLF_OK;
}

clf_status check_numbers(const clf_reader *reader, const slice_list *slices,
                         const page_split *order, clf_error *err)
{
    bool has_warned = false, is_silent = true;
    if (!check_line(reader, slices->at, 1, slices->count, &is_silent, NULL))
        return check_line(reader, slices->at, 1, slices->count, &has_warned, err);
    if (!check_grid(reader, slices, order, &is_silent, err))
        return check_grid(reader, slices, order, &has_warned, err);
    return BAD_FILE(err,
                    "%s. If each of several numbers counts along an axis, name them in order and "
                    "give their extents, as in --axes tzyx,z=30",
                    err ? err->message : "");
}
