/* Fuzzes the names in a folder of slices, and --axes. The input's first line is the axes, and each
 * further line names a file. The axes are also tried on an NPY array. */
#include "fuzz.h"

#include <sys/stat.h>

enum { MOST_FILES = 40, MOST_NAME_BYTES = 100 };

static const char picture[] = "P5 2 1 255\nab";
static const char array[] = "\x93NUMPY\x01\x00\x3c\x00"
                            "{'descr': '|u1', 'fortran_order': True, 'shape': (6, 2, 2)}\n"
                            "abcdefghijklmnopqrstuvwx";

static void check_folder(const char *folder, const char *axes)
{
    const clf_file_options options = {sizeof options, .axes = axes};
    clf_reader *reader;
    clf_error err = {0};
    if (!succeeded(clf_reader_create(folder, &options, &reader, &err), &err))
        return;
    const clf_file_info *info = clf_reader_info(reader);
    clf_image image;
    REQUIRE_OK(clf_image_allocate(info->shape, &image, &err), &err);
    REQUIRE_OK(clf_reader_read(reader, info->frames - 1, &image, &err), &err);
    clf_image_free(&image);
    clf_reader_destroy(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char paths[MOST_FILES][2 * PATH_MAX];
    char folder[PATH_MAX], *lines = text_of(data, size), *rest = lines;
    scratch_path(folder, "slices");
    REQUIRE(mkdir(folder, S_IRWXU) == 0);
    const char *axes = strsep(&rest, "\n");
    int count = 0;
    for (const char *name; count < MOST_FILES && (name = strsep(&rest, "\n"));) {
        if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > MOST_NAME_BYTES)
            continue;
        snprintf(paths[count], sizeof *paths, "%s/%s", folder, name);
        write_file(paths[count++], picture, strlen(picture));
    }
    check_folder(folder, *axes ? axes : NULL);
    check_image_file(array, sizeof array - 1, *axes ? axes : NULL, "copy.npy");
    while (count > 0)
        remove(paths[--count]);
    remove(folder);
    free(lines);
    return 0;
}
