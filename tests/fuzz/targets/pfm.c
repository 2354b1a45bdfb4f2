/* Fuzzes the PFM reader. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 1 && data[0] == 'P' && (data[1] | ' ') == 'f')
        check_image_file(data, size, NULL, "copy.pfm");
    return 0;
}
