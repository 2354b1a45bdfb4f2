/* Fuzzes the NIfTI reader. Each input is read as it is and then compressed, because a mutated gzip
 * file would only fail its checksum. */
#include "fuzz.h"

#include <zlib.h>

static bool starts_with_header_size(const uint8_t *data, size_t size)
{
    uint32_t stated = 0;
    memcpy(&stated, data, size < sizeof stated ? 0 : sizeof stated);
    stated = stated > UINT16_MAX ? __builtin_bswap32(stated) : stated;
    return stated == 348 || stated == 540;
}

/* Canon's signatures lie in a field that NIfTI leaves unused, and make it another format. */
static bool is_canon(const uint8_t *data, size_t size)
{
    return memmem(data, size, "ftypcrx", 7) || memmem(data, size, "HEAPCCDR", 8);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!starts_with_header_size(data, size) || is_canon(data, size))
        return 0;
    check_image_file(data, size, NULL, "copy.nii");

    char path[PATH_MAX];
    scratch_path(path, "packed");
    gzFile file = gzopen(path, "wb1");
    REQUIRE(file && gzfwrite(data, size, 1, file) == 1 && gzclose(file) == Z_OK);
    void *packed = read_file(path, &size);
    check_image_file(packed, size, NULL, "copy.nii");
    free(packed);
    return 0;
}
