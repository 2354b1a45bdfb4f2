/* The number types that files store, and their conversion to the sample types of an image. */
#include "io/array/array.h"

#include <math.h>

/* Elements are converted through doubles, this many at a time. */
enum { BATCH = 1024 };

/* From here on, a 64-bit integer may have been rounded already when it became a double. */
#define FIRST_INEXACT_INTEGER 0x1p53

/* The first seven entries are the sample types themselves, in the order of clf_type. */
static const element_type element_types[] = {
    {'u', 1, "uint8", CLF_U8},    {'u', 2, "uint16", CLF_U16},  {'i', 2, "int16", CLF_I16},
    {'f', 2, "float16", CLF_F16}, {'f', 4, "float32", CLF_F32}, {'u', 4, "uint32", CLF_U32},
    {'i', 4, "int32", CLF_I32},   {'b', 1, "bool", CLF_U8},     {'i', 1, "int8", CLF_I16},
    {'u', 8, "uint64", CLF_F32},  {'i', 8, "int64", CLF_F32},   {'f', 8, "float64", CLF_F32},
};

const element_type *element_of(int kind, int bytes)
{
    for (size_t i = 0; i < CLF_COUNT(element_types); i++)
        if (element_types[i].kind == kind && element_types[i].bytes == bytes)
            return &element_types[i];
    return NULL;
}

const element_type *element_named(const char *name)
{
    for (size_t i = 0; i < CLF_COUNT(element_types); i++) {
        char short_name[16];
        snprintf(short_name, sizeof short_name, "%c%d", element_types[i].kind,
                 8 * element_types[i].bytes);
        if (same_name(name, element_types[i].name) || same_name(name, short_name))
            return &element_types[i];
    }
    return NULL;
}

const element_type *element_for(clf_type type)
{
    return &element_types[type - CLF_U8];
}

clf_type decoded_type(const encoding *stored)
{
    const clf_type own = stored->element->type;
    return stored->slope != 0 || (clf_type_is_int32(own) && !stored->keeps_int32) ? CLF_F32 : own;
}

bool decodes_in_place(const encoding *stored)
{
    const element_type *element = stored->element;
    return stored->slope == 0 &&
           (element == element_for(decoded_type(stored)) || element->kind == 'b');
}

#define WIDEN(type)                                                                                \
    for (size_t i = 0; i < count; i++)                                                             \
    values[i] = (double)((const type *)from)[i]

/* Converts elements in the host's byte order to doubles. */
static void widen(const element_type *element, const void *from, double *values, size_t count)
{
    const bool is_signed = element->kind == 'i';
    if (element == element_for(element->type))
        clf_samples_to_double(element->type, from, values, count);
    else if (element->kind == 'f')
        memcpy(values, from, count * sizeof *values);
    else if (element->bytes == 1)
        WIDEN(int8_t);
    else if (is_signed)
        WIDEN(int64_t);
    else
        WIDEN(uint64_t);
}

/* Converts doubles to samples, with any scaling. Returns whether an unscaled value was rounded. */
static bool narrow(const encoding *stored, const double *values, size_t count, void *samples)
{
    bool has_rounded = false;
    for (size_t i = 0; i < count; i++) {
        if (stored->slope != 0) {
            ((float *)samples)[i] = (float)(values[i] * stored->slope + stored->intercept);
        } else if (stored->element->type == CLF_I16) {
            ((int16_t *)samples)[i] = (int16_t)values[i];
        } else {
            ((float *)samples)[i] = (float)values[i];
            const bool has_changed = (float)values[i] != values[i] && !isnan(values[i]);
            const bool is_huge_integer =
                stored->element->kind != 'f' && fabs(values[i]) >= FIRST_INEXACT_INTEGER;
            has_rounded |= has_changed || is_huge_integer;
        }
    }
    return has_rounded;
}

void decode_elements(clf_reader *reader, const encoding *stored, void *elements, size_t count,
                     void *samples)
{
    const size_t bytes = (size_t)stored->element->bytes;
    if (stored->is_swapped)
        swap_bytes(elements, count, bytes);
    if (decodes_in_place(stored)) {
        if (elements != samples)
            memcpy(samples, elements, count * bytes);
        return;
    }
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t batch = count - done < BATCH ? count - done : BATCH;
        double values[BATCH];
        widen(stored->element, (char *)elements + done * bytes, values, batch);
        char *to = (char *)samples + done * clf_type_size(decoded_type(stored));
        const bool has_rounded = narrow(stored, values, batch, to);
        if (has_rounded && !reader->has_warned_of_rounding) {
            reader->has_warned_of_rounding = true;
            reader_warn(reader, "%s values were rounded to f32", stored->element->name);
        }
    }
}
