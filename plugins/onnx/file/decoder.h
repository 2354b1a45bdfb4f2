/* What the files that decode a model share. */
#ifndef ONNX_DECODER_H
#define ONNX_DECODER_H

#include "model.h"
#include "names.h"

typedef struct decoder {
    const clf_stage *stage;
    const char *path;
    size_t allocated, limit; /* These count bytes. */
    bool has_failed;
    const model_archive *archive; /* This is NULL if the model is a file of its own. */
    const data_file *data_files;
    uint64_t data_version;
} decoder;

/* Fails the stage, with the model's path before the message. Returns false. */
CLF_PRINTF(2, 3) bool decoder_fail(decoder *d, const char *format, ...);

/* Returns zeroed memory that lasts as long as the model, or NULL after failing. */
void *decoder_allocate(decoder *d, size_t count, size_t size);

/* Returns a copy of a string that lasts as long as the model, or "" after failing. */
const char *decoder_copy(decoder *d, const char *text);

/* Returns a lasting copy of what make_safe gives. */
const char *shown_name(decoder *d, const char *name);

/* Decodes a tensor, whose elements may lie in another file. Returns false after failing. */
bool decode_tensor(decoder *d, const Onnx__Tensor *proto, stored_tensor *tensor);

/* Returns the `bytes` of a tensor that lies in another file. It fails if they cannot be read. */
const void *read_external(decoder *d, const Onnx__Tensor *proto, size_t bytes);

/* Returns a number that changes whenever one of these files does. */
uint64_t data_version(const data_file *files);

#endif
