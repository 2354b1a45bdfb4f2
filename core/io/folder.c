/* A folder of pictures whose names differ in one number, as the slices of a volume. */
#include "axes.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

typedef struct folder {
    struct dirent **entries; /* the slices first, in order */
    int entry_count;
    char *axes, *raw;
} folder;

/* Hidden files include the ._ twins that macOS leaves on foreign disks. */
static int is_picture(const struct dirent *entry)
{
    const char *extension;
    return entry->d_name[0] != '.' && entry->d_type != DT_DIR &&
           format_named_by(entry->d_name, &extension);
}

static size_t stem_length(const char *name)
{
    const char *extension;
    format_named_by(name, &extension);
    return strlen(name) - strlen(extension) - 1;
}

/* Compares two names as text with numbers in it. `step` gets the difference of the numbers if one
 * is all that differs, and else 0. */
static int compare_names(const char *a, const char *b, double *step)
{
    const char *a_end = a + stem_length(a), *b_end = b + stem_length(b);
    int order = 0, differences = 0;
    *step = 0;
    while (a < a_end && b < b_end) {
        double difference = tolower((unsigned char)*b) - tolower((unsigned char)*a);
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            difference = (double)((long double)strtoull(b, NULL, 10) - strtoull(a, NULL, 10));
            *step += difference;
            a += strspn(a, DIGITS);
            b += strspn(b, DIGITS);
        } else {
            differences += difference != 0;
            a++;
            b++;
        }
        differences += difference != 0;
        order = order ? order : (difference < 0) - (difference > 0);
    }
    if (differences != 1 || a < a_end || b < b_end)
        *step = 0;
    return order ? order : (a < a_end) - (b < b_end);
}

static bool is_numbered(const struct dirent *entry)
{
    return strpbrk(entry->d_name, DIGITS) != NULL;
}

static int in_order(const struct dirent **a, const struct dirent **b)
{
    const int numbered = is_numbered(*b) - is_numbered(*a);
    return numbered ? numbered : compare_names((*a)->d_name, (*b)->d_name, &(double){0});
}

static clf_status count_slices(clf_reader *reader, clf_error *err)
{
    const folder *f = reader->state;
    int count = 0;
    while (count < f->entry_count && is_numbered(f->entries[count]))
        count++;
    if (count == 0)
        return BAD_FILE(err, "this is a folder, with no numbered slices such as slice1.tif in it");
    for (int i = count; i < f->entry_count; i++)
        reader_warn(reader, "%s has no number, and is left out", f->entries[i]->d_name);
    double last_step = 0;
    bool is_even = true;
    for (int i = 1; i < count; i++) {
        const char *before = f->entries[i - 1]->d_name, *name = f->entries[i]->d_name;
        double step, from_first;
        compare_names(before, name, &step);
        compare_names(f->entries[0]->d_name, name, &from_first);
        if (step == 0 || from_first == 0)
            return BAD_FILE(err,
                            "%s and %s are not slices of one series, whose names differ in a "
                            "single number",
                            step == 0 ? before : f->entries[0]->d_name, name);
        if (is_even && i > 1 && step != last_step) {
            reader_warn(reader, "the numbers are uneven around %s; a slice may be missing", before);
            is_even = false;
        }
        last_step = step;
    }
    reader->shape.depth = count;
    return CLF_OK;
}

static clf_status open_slice(const clf_reader *reader, int64_t index, clf_reader **slice,
                             clf_error *err)
{
    const folder *f = reader->state;
    clf_file_options options = reader->options;
    options.axes = f->axes;
    options.raw = f->raw;
    options.warn = index == 0 ? options.warn : NULL;
    char *path;
    *slice = NULL;
    if (asprintf(&path, "%s/%s", reader->path, f->entries[index]->d_name) < 0)
        return OUT_OF_MEMORY(err);
    const clf_status status = clf_reader_create(path, &options, slice, err);
    free(path);
    return status;
}

static clf_status check_slice(const clf_reader *reader, int64_t index, const clf_reader *slice,
                              clf_error *err)
{
    const folder *f = reader->state;
    const clf_image *own = &slice->shape, *first = &reader->shape;
    if (own->depth > 1 || slice->info.frames > 1)
        return BAD_FILE(err, "%s holds more than one slice", f->entries[index]->d_name);
    if (own->width != first->width || own->height != first->height ||
        own->channels != first->channels || own->type != first->type)
        return BAD_FILE(err, "%s differs from %s in its size, channels or type",
                        f->entries[index]->d_name, f->entries[0]->d_name);
    return CLF_OK;
}

/* With no `samples` it only checks the header. The first slice gives the volume its shape. */
static clf_status visit_slice(clf_reader *reader, int64_t index, void *samples, clf_error *err)
{
    clf_reader *slice;
    CLF_TRY(open_slice(reader, index, &slice, err));
    if (!reader->shape.type) {
        const int64_t depth = reader->shape.depth;
        reader->shape = slice->shape;
        reader->shape.depth = depth;
        reader->shape.rank = depth > 1 ? 3 : 2;
        slice->shape.metadata = NULL;
    }
    clf_status status = check_slice(reader, index, slice, err);
    clf_image image = slice->shape;
    image.data = samples;
    if (!status && samples)
        status = clf_reader_read(slice, 0, &image, err);
    clf_reader_destroy(&slice);
    return status;
}

static clf_status open_folder(clf_reader *reader, clf_error *err)
{
    folder *f = reader->state = calloc(1, sizeof *f);
    const char *axes = reader->options.axes, *raw = reader->options.raw;
    /* Axes with a z are the volume's, and say nothing about a slice. */
    if (!f || (axes && !strpbrk(axes, "zZ") && !(f->axes = strdup(axes))) ||
        (raw && !(f->raw = strdup(raw))))
        return OUT_OF_MEMORY(err);
    f->entry_count = scandir(reader->path, &f->entries, is_picture, in_order);
    if (f->entry_count < 0)
        return BAD_FILE(err, "%s", strerror(errno));
    CLF_TRY(count_slices(reader, err));
    for (int64_t i = 0; i < reader->shape.depth; i++)
        CLF_TRY(visit_slice(reader, i, NULL, err));
    reader->info.streams = reader->shape.depth > 1;
    return clf_metadata_set(&reader->shape.metadata, AXES_KEY, NULL, 0, err);
}

static clf_status read_slices(clf_reader *reader, slab part, void *samples, clf_error *err)
{
    for (int64_t i = 0; i < (reader->info.streams ? part.count : 1); i++)
        CLF_TRY(visit_slice(reader, part.first + i,
                            (char *)samples + (size_t)i * layer_bytes(&reader->shape), err));
    return CLF_OK;
}

static void close_folder(clf_reader *reader)
{
    folder *f = reader->state;
    for (int i = 0; i < f->entry_count; i++)
        free(f->entries[i]);
    free((void *)f->entries);
    free(f->axes);
    free(f->raw);
}

const file_format folder_format = {"folder of slices", .open = open_folder,
                                   .read_slab = read_slices, .close_reader = close_folder};
