#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Or the first byte of a byte-order mark. */
    if (size > 1 && (data[0] == 'P' || data[0] == 0xef) && (data[1] | ' ') != 'f')
        check_image_file(data, size, NULL, "copy.pnm");
    return 0;
}
