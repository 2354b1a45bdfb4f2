/* Decides which call fails, and wraps the functions of the C library. See saboteur.h. */
#include "saboteur.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Atomic long calls, failing_number, live_objects;
static _Atomic sabotage_kind failure_kind;
static const char *_Atomic failed_name;

void sabotage_begin(long call, sabotage_kind kind)
{
    calls = 0;
    failed_name = NULL;
    failure_kind = kind;
    failing_number = call;
}

const char *sabotage_end(void)
{
    failing_number = 0;
    return failed_name;
}

long sabotage_live_objects(void)
{
    return live_objects;
}

void count_objects(int change)
{
    live_objects += change;
}

bool should_fail(const char *name)
{
    const long call = ++calls;
    if (call == failing_number)
        failed_name = name;
    if (!failing_number || call < failing_number ||
        (call > failing_number && failure_kind == FAILS_ONCE))
        return false;
    errno = ENOMEM;
    return true;
}

__attribute__((constructor)) static void read_environment(void)
{
    const char *call = getenv("SABOTAGE_AT");
    sabotage_begin(call ? strtol(call, NULL, 10) : 0, FAILS_ONCE);
}

__attribute__((destructor)) static void write_tally(void)
{
    const char *path = getenv("SABOTAGE_TALLY");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (!file)
        return;
    fprintf(file, "%ld %ld %s\n", calls, live_objects, failed_name ? failed_name : "none");
    fclose(file);
}

#define WRAP(type, name, failure, parameters, arguments)                                           \
    WRAPPED(name);                                                                                 \
    type wrap_##name parameters                                                                    \
    {                                                                                              \
        return should_fail(#name) ? (failure) : real_##name arguments;                             \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strdup, NULL, (const char *string), (string))
WRAP(char *, strndup, NULL, (const char *string, size_t length), (string, length))
WRAP(FILE *, open_memstream, NULL, (char **chars, size_t *length), (chars, length))
WRAP(int, posix_memalign, ENOMEM, (void **memory, size_t alignment, size_t size),
     (memory, alignment, size))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*work)(void *), void *argument),
     (thread, attributes, work, argument))

WRAPPED(asprintf);
int wrap_asprintf(char **made, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = should_fail("asprintf") ? -1 : vasprintf(made, format, args);
    va_end(args);
    return length;
}
