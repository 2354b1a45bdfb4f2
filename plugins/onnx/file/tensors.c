/* Decodes a model's tensors. Their elements lie in raw bytes, in a field for their type, or in
 * another file beside the model. */
#include "decoder.h"

#include <string.h>

enum { IS_EXTERNAL = 1 };

#define MAX_ELEMENTS (INT64_C(1) << 30)

/* Returns the bytes of one element, or 0 for a type that is not taken. */
static size_t element_bytes(int type)
{
    static const unsigned char sizes[] = {
        [ONNX_FLOAT] = 4,   [ONNX_UINT8] = 1,  [ONNX_INT8] = 1,   [ONNX_UINT16] = 2,
        [ONNX_INT16] = 2,   [ONNX_INT32] = 4,  [ONNX_INT64] = 8,  [ONNX_BOOL] = 1,
        [ONNX_FLOAT16] = 2, [ONNX_DOUBLE] = 8, [ONNX_UINT32] = 4, [ONNX_UINT64] = 8,
        [ONNX_BFLOAT16] = 2};
    return type >= 0 && (size_t)type < CLF_COUNT(sizes) ? sizes[type] : 0;
}

/* Returns the number that the low bits of `bits` stand for. */
static double from_bits(const decoder *d, int type, uint64_t bits)
{
    const union {
        uint64_t bits;
        uint16_t half;
        float single;
        double number;
    } as = {type == ONNX_BFLOAT16 ? bits << 16 : bits};
    double number;
    switch (type) {
    case ONNX_FLOAT16: d->stage->core->to_double(CLF_F16, &as.half, &number, 1); return number;
    case ONNX_FLOAT:
    case ONNX_BFLOAT16: return as.single;
    case ONNX_DOUBLE: return as.number;
    case ONNX_INT8: return (int8_t)bits;
    case ONNX_INT16: return (int16_t)bits;
    case ONNX_INT32: return (int32_t)bits;
    case ONNX_INT64: return (double)(int64_t)bits;
    default: return (double)bits;
    }
}

/* The elements of a tensor as the file has them. Each takes `size` bytes, lowest first. */
typedef struct encoded {
    const void *data;
    size_t bytes, size;
} encoded;

/* Types of fewer than 32 bits are widened to int32 in their field, and uint32 to 64 bits. */
static encoded typed_field(const Onnx__Tensor *t)
{
    switch (t->data_type) {
    case ONNX_FLOAT: return (encoded){t->float_data, t->n_float_data * 4, 4};
    case ONNX_DOUBLE: return (encoded){t->double_data, t->n_double_data * 8, 8};
    case ONNX_INT64: return (encoded){t->int64_data, t->n_int64_data * 8, 8};
    case ONNX_UINT32:
    case ONNX_UINT64: return (encoded){t->uint64_data, t->n_uint64_data * 8, 8};
    default: return (encoded){t->int32_data, t->n_int32_data * 4, 4};
    }
}

static void convert(decoder *d, encoded from, size_t count, stored_tensor *tensor)
{
    if (tensor->type == ONNX_FLOAT && count) {
        tensor->floats = from.data;
        return;
    }
    /* Weights take less room as floats, but sizes must stay exact. */
    const bool fits_float = is_real_type(tensor->type) && tensor->type != ONNX_DOUBLE;
    float *floats = fits_float ? decoder_allocate(d, count + 1, sizeof *floats) : NULL;
    double *doubles = fits_float ? NULL : decoder_allocate(d, count + 1, sizeof *doubles);
    for (size_t i = 0; (floats || doubles) && i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, (const char *)from.data + i * from.size, from.size);
        if (floats)
            floats[i] = (float)from_bits(d, tensor->type, bits);
        else
            doubles[i] = from_bits(d, tensor->type, bits);
    }
    tensor->floats = floats;
    tensor->doubles = doubles;
}

bool decode_tensor(decoder *d, const Onnx__Tensor *proto, stored_tensor *tensor)
{
    const size_t size = element_bytes(proto->data_type);
    if (!size || proto->n_dims > MAX_RANK)
        return decoder_fail(d, "the tensor '%s' must hold plain numbers, in at most %d dimensions",
                            shown_name(d, proto->name), MAX_RANK);
    *tensor = (stored_tensor){proto->data_type, (int)proto->n_dims};
    int64_t count = 1, bound = 1;
    for (int i = 0; i < tensor->rank; i++) {
        const int64_t length = tensor->shape[i] = proto->dims[i];
        if (length < 0)
            return decoder_fail(d, "the tensor '%s' has a negative size",
                                shown_name(d, proto->name));
        if (length > MAX_ELEMENTS / bound)
            return decoder_fail(d, "the tensor '%s' has more than 2^30 elements",
                                shown_name(d, proto->name));
        count *= length;
        bound *= clf_max(length, 1);
    }
    const size_t bytes = (size_t)count * size;
    const encoded from =
        proto->data_location == IS_EXTERNAL ? (encoded){read_external(d, proto, bytes), bytes, size}
        : proto->raw_data.len ? (encoded){proto->raw_data.data, proto->raw_data.len, size}
                              : typed_field(proto);
    if (from.bytes != (size_t)count * from.size)
        decoder_fail(d, "the tensor '%s' does not have the elements that its shape calls for",
                     shown_name(d, proto->name));
    if (!d->has_failed)
        convert(d, from, (size_t)count, tensor);
    return !d->has_failed;
}
