/* String helpers in ISO C, in place of asprintf, strndup and strcasecmp, which Windows lacks. */
#include "text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *text_printf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : malloc((size_t)length + 1);
    if (!text)
        return NULL;
    va_start(args, format);
    vsnprintf(text, (size_t)length + 1, format, args);
    va_end(args);
    return text;
}

char *text_copy(const char *text, size_t length)
{
    return text_printf("%.*s", (int)length, text);
}

char *text_join(const char *const *words, size_t count)
{
    size_t bytes = 1;
    for (size_t i = 0; i < count; i++)
        bytes += strlen(words[i]) + 1;
    char *text = calloc(bytes, 1);
    size_t length = 0;
    for (size_t i = 0; text && i < count; i++)
        length += (size_t)snprintf(text + length, bytes - length, "%s%s", i ? " " : "", words[i]);
    return text;
}

bool text_equal_ignoring_case(const char *a, const char *b)
{
    /* The tools never call setlocale, so tolower changes ASCII letters alone. */
    for (; tolower((unsigned char)*a) == tolower((unsigned char)*b); a++, b++)
        if (!*a)
            return true;
    return false;
}
