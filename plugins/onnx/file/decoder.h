/* What the files that decode a model share. */
#ifndef ONNX_DECODER_H
#define ONNX_DECODER_H

#include "model.h"

typedef struct decoder {
    const clf_stage *stage;
    const char *path;
    size_t allocated, limit; /* These count bytes. */
    bool has_failed;
} decoder;

/* Fails the stage, with the model's path before the message. Returns false. */
CLF_PRINTF(2, 3) bool decoder_fail(decoder *d, const char *format, ...);

/* Returns zeroed memory that lasts as long as the model, or NULL after failing. */
void *decoder_allocate(decoder *d, size_t count, size_t size);

/* Returns a copy of a name from the file that is safe to show: short, and without control
 * characters. */
const char *shown_name(decoder *d, const char *name);

/* Decodes a tensor, whose elements may lie in another file. Returns false after failing. */
bool decode_tensor(decoder *d, const Onnx__Tensor *proto, stored_tensor *tensor);

#endif
