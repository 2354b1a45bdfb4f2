/* Sets and reads a filter's numbers, its weights and its progress callback. */
#include "oidn.h"

#include <string.h>

enum { TILE_ALIGNMENT = 16 };

static bool is_named(const char *name, const char *known)
{
    return strcmp(name, known) == 0;
}

/* Begins a call that sets a parameter, after which the filter needs a commit. */
static bool begin_change(call *c, oidn_filter *filter, const char *name)
{
    if (!begin_filter_call(c, filter) || !check_name(c, name))
        return false;
    filter->is_committed = false;
    return true;
}

/* ---- Truth values and integers, which are interchangeable --------------------------------- */

/* Returns the filter's flag of that name, or NULL. */
static bool *find_flag(oidn_filter *filter, const char *name)
{
    if (filter->is_lightmap)
        return is_named(name, "directional") ? &filter->is_directional : NULL;
    return is_named(name, "hdr")        ? &filter->is_hdr
           : is_named(name, "srgb")     ? &filter->is_srgb
           : is_named(name, "cleanAux") ? &filter->has_clean_guides
                                        : NULL;
}

static bool write_quality(call *c, oidn_filter *filter, int quality)
{
    if (quality == OIDN_QUALITY_DEFAULT)
        quality = OIDN_QUALITY_HIGH;
    if (quality < OIDN_QUALITY_FAST || quality > OIDN_QUALITY_HIGH)
        return FAIL(c, OIDN_ERROR_INVALID_ARGUMENT, "%d is not a quality", quality);
    filter->quality = (oidn_quality)quality;
    return true;
}

static bool write_int(call *c, oidn_filter *filter, const char *name, int value)
{
    bool *flag = find_flag(filter, name);
    if (flag)
        *flag = value != 0;
    else if (is_named(name, "quality"))
        return write_quality(c, filter, value);
    else if (is_named(name, "maxMemoryMB"))
        filter->most_megabytes = value;
    else
        ignore_parameter(c, "integer", name);
    return true;
}

static int read_int(call *c, oidn_filter *filter, const char *name)
{
    const bool *flag = find_flag(filter, name);
    if (flag)
        return *flag;
    if (is_named(name, "quality"))
        return (int)filter->quality;
    if (is_named(name, "maxMemoryMB"))
        return filter->most_megabytes;
    if (is_named(name, "tileAlignment") || is_named(name, "alignment"))
        return filter->overlap ? TILE_ALIGNMENT : 1;
    if (is_named(name, "tileOverlap") || is_named(name, "overlap"))
        return filter->overlap;
    return refuse_parameter(c, "filter", "integer", name);
}

static void set_int(oidn_filter *filter, const char *name, int value)
{
    call c;
    if (begin_filter_call(&c, filter) && check_name(&c, name) && write_int(&c, filter, name, value))
        filter->is_committed = false;
    end_call(&c);
}

static int get_int(oidn_filter *filter, const char *name)
{
    call c;
    const int value =
        begin_filter_call(&c, filter) && check_name(&c, name) ? read_int(&c, filter, name) : 0;
    end_call(&c);
    return value;
}

void oidnSetFilterBool(oidn_filter *filter, const char *name, bool value)
{
    set_int(filter, name, value);
}

void oidnSetFilterInt(oidn_filter *filter, const char *name, int value)
{
    set_int(filter, name, value);
}

bool oidnGetFilterBool(oidn_filter *filter, const char *name)
{
    return get_int(filter, name) != 0;
}

int oidnGetFilterInt(oidn_filter *filter, const char *name)
{
    return get_int(filter, name);
}

/* ---- Floats ------------------------------------------------------------------------------- */

static bool names_scale(const char *name)
{
    return is_named(name, "inputScale") || is_named(name, "hdrScale");
}

void oidnSetFilterFloat(oidn_filter *filter, const char *name, float value)
{
    call c;
    if (begin_change(&c, filter, name)) {
        if (names_scale(name))
            filter->scale = value;
        else
            ignore_parameter(&c, "float", name);
    }
    end_call(&c);
}

float oidnGetFilterFloat(oidn_filter *filter, const char *name)
{
    call c;
    const bool is_known = begin_filter_call(&c, filter) && check_name(&c, name) &&
                          (names_scale(name) || refuse_parameter(&c, "filter", "float", name));
    const float value = is_known ? filter->scale : 0;
    end_call(&c);
    return value;
}

/* ---- Weights ------------------------------------------------------------------------------ */

static void set_data(oidn_filter *filter, const char *name, const void *data, size_t bytes)
{
    call c;
    if (begin_filter_call(&c, filter) && check_name(&c, name) && check_pointer(&c, data, bytes)) {
        filter->is_committed = false;
        if (is_named(name, "weights")) {
            filter->weights = data;
            filter->weight_bytes = bytes;
        } else {
            ignore_parameter(&c, "data", name);
        }
    }
    end_call(&c);
}

void oidnSetSharedFilterData(oidn_filter *filter, const char *name, void *data, size_t bytes)
{
    set_data(filter, name, data, bytes);
}

void oidnUnsetFilterData(oidn_filter *filter, const char *name)
{
    set_data(filter, name, NULL, 0);
}

/* Each commit looks at the bytes themselves, so it is enough to ask for one. */
void oidnUpdateFilterData(oidn_filter *filter, const char *name)
{
    call c;
    if (begin_change(&c, filter, name) && !is_named(name, "weights"))
        ignore_parameter(&c, "data", name);
    end_call(&c);
}

/* ---- Progress ----------------------------------------------------------------------------- */

void oidnSetFilterProgressMonitorFunction(oidn_filter *filter, oidn_progress_callback *callback,
                                          void *user)
{
    call c;
    if (begin_filter_call(&c, filter)) {
        filter->execution.progress = callback;
        filter->execution.user = user;
    }
    end_call(&c);
}
