/* Compresses strips on all processors. A handle of libtiff encodes one strip at a time, so each
 * strip is written as a small TIFF of its own in memory, and its encoded bytes are taken from that.
 */
#include "io/tiff/pages/pages.h"
#include "os/thread.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>

static const struct {
    const char *name;
    uint16_t compression;
} methods[] = {
    {"none", COMPRESSION_NONE}, {"deflate", COMPRESSION_ADOBE_DEFLATE}, {"lzw", COMPRESSION_LZW},
    {"zstd", COMPRESSION_ZSTD}, {"packbits", COMPRESSION_PACKBITS},     {"lzma", COMPRESSION_LZMA},
};

clf_status find_compression(const char *method, uint16_t *compression, clf_error *err)
{
    if (!method)
        method = "none";
    /* These are the names that EXR and tifffile have for Deflate. */
    if (same_name(method, "zip") || same_name(method, "zlib"))
        method = "deflate";
    const char *available[CLF_COUNT(methods)];
    size_t count = 0;
    for (size_t i = 0; i < CLF_COUNT(methods); i++) {
        *compression = methods[i].compression;
        if (!TIFFIsCODECConfigured(*compression))
            continue;
        if (same_name(method, methods[i].name))
            return CLF_OK;
        available[count++] = methods[i].name;
    }
    clf_error_set(err, CLF_ERROR_USAGE, "a TIFF cannot be compressed with '%s'; choose from",
                  method);
    for (size_t i = 0; err && i < count; i++)
        clf_error_set(err, CLF_ERROR_USAGE, "%s%s %s", err->message, i ? "," : "", available[i]);
    return CLF_ERROR_USAGE;
}

/* ---- A file in memory, which only grows --------------------------------------------------- */

static tmsize_t append_bytes(thandle_t user, void *from, tmsize_t bytes)
{
    text_append(user, from, (size_t)bytes);
    return ((text *)user)->failed ? -1 : bytes;
}

static tmsize_t read_nothing(thandle_t user, void *to, tmsize_t bytes)
{
    (void)user, (void)to, (void)bytes;
    return 0;
}

static toff_t length_so_far(thandle_t user)
{
    return ((text *)user)->length;
}

static toff_t stay_at_end(thandle_t user, toff_t offset, int origin)
{
    (void)offset, (void)origin;
    return length_so_far(user);
}

static int close_nothing(thandle_t user)
{
    (void)user;
    return 0;
}

/* Returning true stops libtiff from printing. Only a lack of memory can make an encoder fail. */
static int stay_silent(TIFF *handle, void *user, const char *module, const char *format,
                       va_list args)
{
    (void)handle, (void)user, (void)module, (void)format, (void)args;
    return true;
}

static TIFF *open_in_memory(text *bytes)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, stay_silent, NULL);
    TIFFOpenOptionsSetWarningHandlerExtR(options, stay_silent, NULL);
    TIFF *handle = TIFFClientOpenExt("strip", "w8", bytes, read_nothing, append_bytes, stay_at_end,
                                     close_nothing, length_so_far, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return handle;
}

/* ---- The workers -------------------------------------------------------------------------- */

typedef struct strip_batch {
    strip_job *jobs;
    size_t count;
    uint16_t compression, predictor;
    atomic_size_t next;
} strip_batch;

/* Encodes a packed strip, which the predictor overwrites. Returns false if out of memory. */
static bool encode(const strip_batch *batch, const clf_image *strip, text *encoded)
{
    TIFF *handle = open_in_memory(encoded);
    if (!handle)
        return false;
    TIFFSetField(handle, TIFFTAG_IMAGEWIDTH, (uint32_t)strip->width);
    TIFFSetField(handle, TIFFTAG_IMAGELENGTH, (uint32_t)strip->height);
    TIFFSetField(handle, TIFFTAG_ROWSPERSTRIP, (uint32_t)strip->height);
    TIFFSetField(handle, TIFFTAG_BITSPERSAMPLE, CHAR_BIT * (int)clf_type_size(strip->type));
    TIFFSetField(handle, TIFFTAG_SAMPLESPERPIXEL, (int)strip->channels);
    TIFFSetField(handle, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    bool is_encoded = TIFFSetField(handle, TIFFTAG_COMPRESSION, batch->compression);
    if (batch->predictor != PREDICTOR_NONE)
        is_encoded = is_encoded && TIFFSetField(handle, TIFFTAG_PREDICTOR, batch->predictor);
    is_encoded = is_encoded && TIFFWriteEncodedStrip(handle, 0, strip->data,
                                                     (tmsize_t)clf_image_bytes(strip)) >= 0;
    const size_t start = TIFFGetStrileOffset(handle, 0), bytes = TIFFGetStrileByteCount(handle, 0);
    TIFFClose(handle);
    if (!is_encoded || encoded->failed)
        return false;
    memmove(encoded->chars, encoded->chars + start, bytes);
    encoded->length = bytes;
    return true;
}

static void work(void *user)
{
    strip_batch *batch = user;
    for (size_t i; (i = atomic_fetch_add(&batch->next, 1)) < batch->count;) {
        strip_job *job = &batch->jobs[i];
        clf_image packed = {0};
        job->encoded.failed = clf_image_allocate(&job->rows, &packed, NULL) ||
                              clf_image_copy(&job->rows, &packed, NULL) ||
                              !encode(batch, &packed, &job->encoded);
        clf_image_free(&packed);
    }
}

clf_status compress_strips(strip_job *jobs, size_t count, uint16_t compression, uint16_t predictor,
                           clf_error *err)
{
    strip_batch batch = {jobs, count, compression, predictor};
    const size_t workers = (size_t)clf_min(os_processor_count(), (int64_t)count);
    /* This thread works too, so the strips get done even if no other can be started. */
    os_thread *threads = workers > 1 ? calloc(workers - 1, sizeof *threads) : NULL;
    for (size_t i = 0; threads && i < workers - 1; i++)
        os_thread_start(&threads[i], work, &batch);
    work(&batch);
    for (size_t i = 0; threads && i < workers - 1; i++)
        os_thread_join(&threads[i]);
    free(threads);
    for (size_t i = 0; i < count; i++)
        if (jobs[i].encoded.failed)
            return OUT_OF_MEMORY(err);
    return CLF_OK;
}
