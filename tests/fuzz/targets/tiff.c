/* Fuzzes whole TIFF files, for the dialects and the metadata that lie in binary tags. The input's
 * first byte chooses the axes that the user names, and the rest is the file. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const axes[] = {NULL, NULL, "yx", "tyx", "tcyx,c=2", "ztcyxc,t=2,z=1"};
    if (size > 4 && (data[1] == 'I' || data[1] == 'M'))
        check_image_file(data + 1, size - 1, axes[data[0] % CLF_COUNT(axes)], "copy.tif");
    return 0;
}
