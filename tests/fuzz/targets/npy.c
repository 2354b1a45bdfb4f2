/* Fuzzes the NPY reader. The input's first byte chooses the axes that the user names, and the rest
 * is the file. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const axes[] = {NULL, "xy", "cyx", "tyx", "zcyx", "tzyxc", "xyczt"};
    if (size > 6 && memcmp(data + 1, "\x93NUMPY", 6) == 0)
        check_image_file(data + 1, size - 1, axes[data[0] % CLF_COUNT(axes)], "copy.npy");
    return 0;
}
