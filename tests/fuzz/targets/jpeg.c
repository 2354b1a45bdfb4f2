/* Fuzzes the walk along a JPEG's markers, and its EXIF, XMP and IPTC on their way to each output.
 * The build needs libjpeg-turbo for this, and libexif for the way through TIFF. */
#include "fuzz.h"

/* Decoding is libjpeg's work, and a larger picture would only take time. */
enum { MOST_BYTES = 1 << 16 };

static void check_outputs(const clf_image *image)
{
    static const char *const names[] = {"copy.jpg", "copy.png", "copy.tif"};
    for (size_t i = 0; i < CLF_COUNT(names); i++) {
        char path[PATH_MAX];
        scratch_path(path, names[i]);
        clf_error err = {0};
        if (!succeeded(clf_image_write(path, NULL, image, &err), &err))
            continue;
        clf_image copy;
        REQUIRE_OK(clf_image_read(path, NULL, &copy, &err), &err);
        /* A copy that kept its orientation would be turned a second time. */
        REQUIRE(copy.width == image->width && copy.height == image->height);
        clf_image_free(&copy);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3 || memcmp(data, "\xff\xd8\xff", 3) != 0)
        return 0;
    char path[PATH_MAX];
    scratch_path(path, "input");
    write_file(path, data, size);
    clf_reader *reader;
    clf_error err = {0};
    if (!succeeded(clf_reader_create(path, NULL, &reader, &err), &err))
        return 0;
    const clf_file_info *info = clf_reader_info(reader);
    if (clf_image_bytes(info->shape) <= MOST_BYTES) {
        clf_image image;
        REQUIRE_OK(clf_image_allocate(info->shape, &image, &err), &err);
        if (succeeded(clf_reader_read(reader, info->frames - 1, &image, &err), &err))
            check_outputs(&image);
        clf_image_free(&image);
    }
    clf_reader_destroy(&reader);
    return 0;
}
