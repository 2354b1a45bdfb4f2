/* Fuzzes the XML description of an OME-TIFF. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (memmem(data, size, "OME>", 4))
        check_described_tiff(data, size);
    return 0;
}
