/* Decides which call fails, and wraps the C library. */
#include "saboteur.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Atomic long calls, victim, live_objects;
static _Atomic sabotage_kind manner;
static const char *_Atomic struck;

void sabotage_begin(long call, sabotage_kind kind)
{
    calls = 0;
    struck = NULL;
    manner = kind;
    victim = call;
}

const char *sabotage_end(void)
{
    victim = 0;
    return struck;
}

long sabotage_live_objects(void)
{
    return live_objects;
}

void count_objects(int change)
{
    live_objects += change;
}

bool strikes(const char *name)
{
    const long call = ++calls;
    if (call == victim)
        struck = name;
    if (!victim || call < victim || (call > victim && manner == FAILS_ONCE))
        return false;
    errno = ENOMEM;
    return true;
}

__attribute__((constructor)) static void read_orders(void)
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
    fprintf(file, "%ld %ld %s\n", calls, live_objects, struck ? struck : "none");
    fclose(file);
}

#define WRAP(type, name, failure, parameters, arguments)                                           \
    WRAPPED(name);                                                                                 \
    type wrap_##name parameters                                                                    \
    {                                                                                              \
        return strikes(#name) ? (failure) : real_##name arguments;                                 \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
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
    const int length = strikes("asprintf") ? -1 : vasprintf(made, format, args);
    va_end(args);
    return length;
}
