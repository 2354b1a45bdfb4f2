/* Fuzzes the reader of PBM, PGM and PPM files. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* A file starts with 'P', or with a byte-order mark, whose first byte is 0xef. */
    if (size > 1 && (data[0] == 'P' || data[0] == 0xef) && (data[1] | ' ') != 'f')
        check_image_file(data, size, NULL, "copy.pnm");
    return 0;
}
