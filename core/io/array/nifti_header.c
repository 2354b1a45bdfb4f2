/* Reads and writes the fields of a NIfTI header, in either version and either byte order. */
#include "io/array/nifti.h"

/* This table gives the place and number type of each field, in NIfTI-1 and in NIfTI-2. */
static const struct {
    int offset;
    char kind;
    int bytes;
} places[][2] = {
    [HEADER_SIZE] = {{0, 'i', 4}, {0, 'i', 4}},     [DIM] = {{40, 'i', 2}, {16, 'i', 8}},
    [DIM_INFO] = {{39, 'i', 1}, {524, 'i', 1}},     [DATATYPE] = {{70, 'i', 2}, {12, 'i', 2}},
    [BITPIX] = {{72, 'i', 2}, {14, 'i', 2}},        [PIXDIM] = {{76, 'f', 4}, {104, 'f', 8}},
    [VOX_OFFSET] = {{108, 'f', 4}, {168, 'i', 8}},  [SLOPE] = {{112, 'f', 4}, {176, 'f', 8}},
    [INTERCEPT] = {{116, 'f', 4}, {184, 'f', 8}},   [UNITS] = {{123, 'i', 1}, {500, 'i', 4}},
    [QFORM_CODE] = {{252, 'i', 2}, {344, 'i', 4}},  [SFORM_CODE] = {{254, 'i', 2}, {348, 'i', 4}},
    [QUATERNION] = {{256, 'f', 4}, {352, 'f', 8}},  [QOFFSET] = {{268, 'f', 4}, {376, 'f', 8}},
    [SROW] = {{280, 'f', 4}, {400, 'f', 8}},        [INTENT_CODE] = {{68, 'i', 2}, {504, 'i', 4}},
    [INTENT_NAME] = {{328, 'i', 1}, {508, 'i', 1}}, [CAL_MIN] = {{128, 'f', 4}, {200, 'f', 8}},
    [CAL_MAX] = {{124, 'f', 4}, {192, 'f', 8}},     [SLICE_CODE] = {{122, 'i', 1}, {496, 'i', 4}},
    [SLICE_START] = {{74, 'i', 2}, {224, 'i', 8}},  [SLICE_END] = {{120, 'i', 2}, {232, 'i', 8}},
    [TIME_OFFSET] = {{136, 'f', 4}, {216, 'f', 8}}, [DESCRIPTION] = {{148, 'i', 1}, {240, 'i', 1}},
};

typedef union number {
    int8_t i1;
    int16_t i2;
    int32_t i4;
    int64_t i8;
    float f4;
    double f8;
} number;

double get_field(const header *h, header_field name, int index)
{
    const size_t bytes = (size_t)places[name][h->is_version_2].bytes;
    number n;
    memcpy(&n, h->bytes + places[name][h->is_version_2].offset + (size_t)index * bytes, bytes);
    if (h->is_swapped)
        swap_bytes(&n, 1, bytes);
    if (places[name][h->is_version_2].kind == 'f')
        return bytes == 4 ? n.f4 : n.f8;
    return bytes == 1 ? n.i1 : bytes == 2 ? n.i2 : bytes == 4 ? n.i4 : (double)n.i8;
}

void set_field(header *h, header_field name, int index, double value)
{
    const size_t bytes = (size_t)places[name][h->is_version_2].bytes;
    const bool is_real = places[name][h->is_version_2].kind == 'f';
    number n = is_real && bytes == 4 ? (number){.f4 = (float)value}
               : is_real             ? (number){.f8 = value}
               : bytes == 1          ? (number){.i1 = (int8_t)value}
               : bytes == 2          ? (number){.i2 = (int16_t)value}
               : bytes == 4          ? (number){.i4 = (int32_t)value}
                                     : (number){.i8 = (int64_t)value};
    if (h->is_swapped)
        swap_bytes(&n, 1, bytes);
    memcpy(h->bytes + places[name][h->is_version_2].offset + (size_t)index * bytes, &n, bytes);
}

size_t header_bytes(const header *h)
{
    return h->is_version_2 ? HEADER_BYTES_2 : HEADER_BYTES_1;
}

bool identify_header(const void *start, header *h)
{
    memcpy(h->bytes, start, sizeof(int32_t));
    for (int version = 1; version <= 2; version++) {
        for (int swapped = 0; swapped <= 1; swapped++) {
            h->is_version_2 = version == 2;
            h->is_swapped = swapped;
            if (get_field(h, HEADER_SIZE, 0) == (double)header_bytes(h))
                return true;
        }
    }
    return false;
}
