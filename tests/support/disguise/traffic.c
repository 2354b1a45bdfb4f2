/* Counts the bytes that go between the host and the device.
 *
 *   DISGUISE_COUNTS_BYTES=1  prints "traffic: N up, N down, N lent" when the program ends
 *
 * Bytes are lent if a buffer is made with CL_MEM_USE_HOST_PTR. Only transfers from pinned memory go
 * by rectangles, and those are not counted.
 */
#include "disguise.h"

_Atomic size_t bytes_uploaded, bytes_downloaded, bytes_lent;

__attribute__((destructor)) static void print_traffic(void)
{
    if (number("DISGUISE_COUNTS_BYTES"))
        fprintf(stderr, "traffic: %zu up, %zu down, %zu lent\n", bytes_uploaded, bytes_downloaded,
                bytes_lent);
}
