/* Fault injection. The saboteur is linked around a copy of the libraries with the linker's --wrap.
 * It numbers their allocations, new threads and OpenCL calls, makes a chosen one fail, and counts
 * the OpenCL objects that they hold.
 *
 * A test program controls it with the functions below. An unmodified program, such as clfilter-run,
 * takes the number of the failing call from SABOTAGE_AT. At exit it writes its number of calls, its
 * number of live objects and the name of the failed call to the file that SABOTAGE_TALLY names.
 */
#ifndef TEST_SABOTEUR_H
#define TEST_SABOTEUR_H

#include <stdbool.h>

typedef enum sabotage_kind {
    FAILS_ONCE,
    FAILS_FROM_THEN_ON, /* Every later call fails too, as after the loss of a device. */
} sabotage_kind;

/* Restarts the numbering of calls at 1, and makes number `call` fail. With 0, no call fails. */
void sabotage_begin(long call, sabotage_kind kind);

/* Ends the failures. Returns the name of the first call that failed, or NULL if none did. */
const char *sabotage_end(void);

/* Returns how many OpenCL objects were created or retained, and not yet released. */
long sabotage_live_objects(void);

/* Counts a call of the function `name`, and returns whether its wrapper must make it fail. */
bool should_fail(const char *name);

/* Adds `change` to the number of live OpenCL objects. */
void count_objects(int change);

/* Declares wrap_NAME, to which the linker sends calls of NAME, and real_NAME, the original. */
#define WRAPPED(name)                                                                              \
    __typeof__(name) real_##name __asm__("__real_" #name), wrap_##name __asm__("__wrap_" #name)

#endif
