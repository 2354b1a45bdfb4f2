/* Linked into a copy of the libraries, this makes their allocations, threads and OpenCL calls fail,
 * and counts the OpenCL objects that they hold.
 *
 * A program that knows nothing of it is steered by SABOTAGE_AT, and writes its tally to the file
 * that SABOTAGE_TALLY names.
 */
#ifndef TEST_SABOTEUR_H
#define TEST_SABOTEUR_H

#include <stdbool.h>

typedef enum sabotage_kind {
    FAILS_ONCE,
    FAILS_FROM_THEN_ON, /* as with a lost device */
} sabotage_kind;

/* Fails call number `call`, counted from 1 and from now on. */
void sabotage_begin(long call, sabotage_kind kind);
/* Gives the name of the first call that failed, or NULL if there were too few. */
const char *sabotage_end(void);
long sabotage_live_objects(void);

/* For the wrappers. The linker sends calls of `name` to wrap_name. */
bool strikes(const char *name);
void count_objects(int change);

#define WRAPPED(name)                                                                              \
    __typeof__(name) real_##name __asm__("__real_" #name), wrap_##name __asm__("__wrap_" #name)

#endif
