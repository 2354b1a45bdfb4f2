/* Builds and compares strings. The C library's own functions would follow the host's locale. */
#include "base.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(text *out, size_t extra)
{
    out->failed =
        out->failed || !list_reserve(&out->chars, &out->capacity, out->length + extra + 1, 1);
    return !out->failed;
}

void text_append(text *out, const char *chars, size_t length)
{
    if (!make_room(out, length))
        return;
    memcpy(out->chars + out->length, chars, length);
    out->length += length;
    out->chars[out->length] = '\0';
}

void text_format(text *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    if (!make_room(out, length))
        return;
    va_start(args, format);
    vsnprintf(out->chars + out->length, length + 1, format, args);
    va_end(args);
    out->length += length;
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool starts_with_name(const char *string, const char *prefix)
{
    for (; *prefix; string++, prefix++)
        if (lower(*string) != lower(*prefix))
            return false;
    return true;
}

bool same_name(const char *a, const char *b)
{
    return strlen(a) == strlen(b) && starts_with_name(a, b);
}

bool contains_name(const char *haystack, const char *needle)
{
    for (; *haystack; haystack++)
        if (starts_with_name(haystack, needle))
            return true;
    return false;
}

bool is_identifier(const char *name)
{
    if (!name || !*name || (*name >= '0' && *name <= '9'))
        return false;
    for (; *name; name++)
        if (!strchr("abcdefghijklmnopqrstuvwxyz0123456789_", lower(*name)))
            return false;
    return true;
}

bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bool next_item(const char **rest, char separator, const char **item, size_t *length)
{
    if (!*rest)
        return false;
    const char *end = strchr(*rest, separator);
    *item = *rest;
    *length = end ? (size_t)(end - *rest) : strlen(*rest);
    *rest = end ? end + 1 : NULL;
    return true;
}

uint64_t hash_bytes(const void *data, size_t bytes)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}
