/* Reports the faults of a model's file, and keeps its memory within a limit. */
#include "decoder.h"

#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 512 };

bool decoder_fail(decoder *d, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    clf_fail(d->stage, CLF_ERROR_FILE, "%s: %s", d->path, message);
    d->has_failed = true;
    return false;
}

void *decoder_allocate(decoder *d, size_t count, size_t size)
{
    if (size && count > (d->limit - d->allocated) / size)
        decoder_fail(d, "it would take more than %zu MiB of memory", d->limit >> 20);
    void *memory = d->has_failed ? NULL : clf_allocate(d->stage, count, size);
    d->allocated += memory ? count * size : 0;
    d->has_failed = !memory;
    return memory;
}

const char *decoder_copy(decoder *d, const char *text)
{
    char *copy = decoder_allocate(d, strlen(text) + 1, 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : "";
}

const char *shown_name(decoder *d, const char *name)
{
    return decoder_copy(d, make_safe(name).text);
}
