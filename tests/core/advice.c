/* Prints the advice on drivers for a made-up machine, whose folders are sys, dev and vendors in the
 * working folder.
 *
 * Usage: test-advice linux|windows|macos
 */
#include "device/device.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    const system_kind system = same_name(argv[1], "windows") ? ON_WINDOWS
                               : same_name(argv[1], "macos") ? ON_MACOS
                                                             : ON_LINUX;
    text advice = {0};
    advise_on_drivers(&(machine){system, "sys", "dev", "vendors"}, true, &advice);
    puts(advice.failed ? "out of memory" : advice.chars);
    free(advice.chars);
    return EXIT_SUCCESS;
}
