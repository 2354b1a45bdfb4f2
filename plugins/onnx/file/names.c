/* Checks the names and paths that a model or a package holds. */
#include "names.h"

#include <errno.h>
#include <string.h>

static bool is_continuation(unsigned char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Returns the bytes of the character at `at`, or 0 if it is a control character or not UTF-8. */
static size_t printable_bytes(const unsigned char *at)
{
    static const uint32_t least_code[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    if (*at < 0xc0 || *at >= 0xf8)
        return *at >= ' ' && *at < 0x7f;
    const size_t bytes = *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    uint32_t code = *at & (0x7fu >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if (!is_continuation(at[i]))
            return 0;
        code = code << 6 | (at[i] & 0x3fu);
    }
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least_code[bytes] && code <= 0x10ffff && !is_surrogate ? bytes : 0;
}

safe_name make_safe(const char *name)
{
    const unsigned char *at = (const unsigned char *)(name ? name : "");
    const size_t length = strlen((const char *)at);
    /* The end of a long name says most. */
    if (length > SHOWN_NAME_BYTES)
        for (at += length - SHOWN_NAME_BYTES; is_continuation(*at);)
            at++;
    safe_name safe = {""};
    for (char *end = safe.text; *at;) {
        const size_t bytes = printable_bytes(at), taken = bytes ? bytes : 1;
        memcpy(end, bytes ? (const char *)at : "?", taken);
        end += taken;
        at += taken;
    }
    return safe;
}

bool leads_inward(const char *location)
{
    for (const char *at = location; (at = strstr(at, "..")); at++)
        if ((at == location || os_is_separator(at[-1])) && (!at[2] || os_is_separator(at[2])))
            return false;
    return os_root_length(location) == 0;
}

static bool lies_in(const char *folder, const char *path)
{
    const size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (os_is_separator(path[length]) || os_is_separator(folder[length - 1]));
}

whereabouts find_beside(const char *owner, const char *location, char path[OS_PATH_BYTES])
{
    /* The text is checked first, so that no message tells whether a file outside exists. */
    if (!leads_inward(location))
        return LIES_OUTSIDE;
    char folder[OS_PATH_BYTES], resolved[OS_PATH_BYTES], real[OS_PATH_BYTES];
    os_parent_folder(owner, folder);
    errno = ENAMETOOLONG;
    if (snprintf(path, OS_PATH_BYTES, "%s/%s", folder, location) >= OS_PATH_BYTES ||
        !os_resolve_path(path, resolved))
        return IS_MISSING;
    if (os_resolve_path(folder, real) && lies_in(real, resolved))
        return LIES_INSIDE;
    if (!os_resolve_path(owner, real))
        return IS_MISSING;
    os_parent_folder(real, folder);
    return lies_in(folder, resolved) ? LIES_INSIDE : LIES_OUTSIDE;
}
