/* Fuzzes the descriptions that ImageJ and tifffile write into a TIFF. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0 && !memmem(data, size, "OME>", 4))
        check_described_tiff(data, size);
    return 0;
}
