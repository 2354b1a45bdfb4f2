/* What a file format gives the readers and writers, and what it can use of them. */
#ifndef CLF_FORMAT_H
#define CLF_FORMAT_H

#include <clfilter/io.h>

#include <pthread.h>
#include <stdio.h>

/* Messages need not name the file: the reader or writer puts its path before them. */
#define BAD_FILE(err, ...) CLF_FAIL(err, CLF_ERROR_FILE, __VA_ARGS__)
#define UNFIT(err, ...)    CLF_FAIL(err, CLF_ERROR_IMAGE, __VA_ARGS__)
#define OUT_OF_MEMORY(err) CLF_FAIL(err, CLF_ERROR_MEMORY, "out of host memory")

#ifdef __cplusplus
extern "C" {
#endif

#define BYTE_ORDER_MARK    "\xef\xbb\xbf"
#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

enum { SIGNATURE_BYTES = 16, MOST_EXTENSIONS = 24, BEST_DEFLATE_RATIO = 1032 };

/* Whole slices of a frame, or whole rows if it has only one slice. */
typedef struct slab {
    int64_t frame, first, count;
} slab;

typedef struct file_format {
    const char *name;
    const char *extensions[MOST_EXTENSIONS + 1];
    bool (*recognises)(const char head[SIGNATURE_BYTES]);
    /* Reads the header into `shape` and `info.frames`. */
    clf_status (*open)(clf_reader *reader, clf_error *err);
    /* The file stands at `data_offset`. */
    clf_status (*read)(clf_reader *reader, int64_t frame, void *samples, clf_error *err);
    /* Says whether the writer's shape and frames can be stored. */
    clf_status (*check)(const clf_writer *writer, clf_error *err);
    /* Writes frame number `frames_written`. The writer checks the stream for errors. */
    clf_status (*write)(clf_writer *writer, const void *samples, clf_error *err);

    /* In place of `read` and `write`. Unless `open` or `begin` sets `streams`, a slab is a frame.
     */
    clf_status (*read_slab)(clf_reader *reader, slab part, void *samples, clf_error *err);
    clf_status (*write_slab)(clf_writer *writer, slab part, const void *samples, clf_error *err);
    /* All optional: before the first samples, after the last, and before `state` is freed. */
    clf_status (*begin)(clf_writer *writer, clf_error *err);
    clf_status (*finish)(clf_writer *writer, clf_error *err);
    void (*close_reader)(clf_reader *reader);
    void (*close_writer)(clf_writer *writer);

    /* The library to install, if this build lacks it. Then `recognises` is the only function. */
    const char *needs;
} file_format;

extern const file_format exr_format, png_format, jpeg_format, pnm_format, pfm_format, npy_format;
extern const file_format nifti_format, tiff_format, raw_format, camera_format, folder_format;
extern const file_format *const formats[];

/* In both, `shape` is packed with every extent set, and `state` is the format's, for free(). */

struct clf_reader {
    const file_format *format;
    char *path, *location; /* as given; where a library can open it again */
    clf_file_options options;
    FILE *file;
    int64_t file_bytes, data_offset;
    clf_image shape;
    clf_file_info info;
    void *state;
    bool has_rounded;
    clf_image held; /* a whole frame, to give slabs of */
    int64_t held_frame;
};

struct clf_writer {
    const file_format *format;
    const char *extension;
    int quality;
    char *path;            /* as given */
    char *target, *folder; /* with links followed; NULL for a pipe */
    char *draft;           /* the name of the unfinished file, if it has one */
    int descriptor;        /* of that file, or -1 */
    FILE *file;
    clf_image shape;
    int64_t frames, frames_written;
    void *state;
    bool streams, has_failed, is_ready;
    int64_t layers_written; /* of the current frame */
    char *held;             /* those, if the format does not stream */
    pthread_mutex_t draft_lock;
    bool is_abandoned;
};

/* reader.c */
CLF_PRINTF(2, 3) void reader_warn(const clf_reader *reader, const char *message, ...);
clf_status check_extents(const clf_image *shape, clf_error *err);
/* Every open file is checked. A format calls this itself before it spends memory on samples. */
clf_status reader_check_limits(const clf_reader *reader, clf_error *err);
/* Also checks that `bytes` of data can follow the header. */
clf_status reader_expect(const clf_reader *reader, double bytes, clf_error *err);
clf_status reader_bytes(clf_reader *reader, void *to, size_t bytes, clf_error *err);

/* writer.c: the checks of formats that hold one 2D picture */
clf_status writer_check_flat(const clf_writer *writer, clf_error *err);
clf_status writer_check_unsigned(const clf_writer *writer, clf_error *err);
/* For formats that would take a fourth ink for alpha. */
clf_status writer_check_not_cmyk(const clf_writer *writer, clf_error *err);
/* The image's ICC profile, if it suits a file of 1 (grey), 3 (RGB) or 4 (CMYK) colours, and the
 * image has those and at most an alpha. Else NULL. */
const void *writer_profile(const clf_writer *writer, int colours, size_t *bytes);

static inline clf_status name_the_file(clf_status status, const char *path, clf_error *err)
{
    if (status && err)
        clf_error_set(err, status, "%s: %s", path, err->message);
    return status;
}

/* draft.c. All but draft_check_target and draft_close need `draft_lock`. */
clf_status draft_check_target(clf_writer *writer, clf_error *err);
clf_status draft_open(clf_writer *writer, clf_error *err);
clf_status draft_close(clf_writer *writer, clf_error *err);
clf_status draft_publish(clf_writer *writer, clf_error *err);
void draft_remove(clf_writer *writer);

/* pipe.c */
typedef struct file_alias {
    char path[32];
} file_alias;

/* A path to an open file, which need have no name. */
file_alias alias_of(int descriptor);
bool names_pipe(const char *path);
clf_status spool_create(FILE **spool, clf_error *err);
clf_status spool_copy(FILE *from, FILE *to, clf_error *err);

/* format.c */
/* The caller's options, which another release's header may have made shorter or longer. */
clf_file_options copy_options(const clf_file_options *given);
/* The format whose extension ends `path`, or NULL. */
const file_format *format_named_by(const char *path, const char **extension);
clf_status format_check_built(const file_format *format, clf_error *err);
/* The slices of a frame, or its rows if it has only one slice, and the bytes of each. */
int64_t layer_count(const clf_image *shape);
size_t layer_bytes(const clf_image *shape);
clf_status slab_of_box(const clf_image *shape, int64_t frame, const clf_box *box, slab *part,
                       clf_error *err);
/* Says that the four channels are inks, where 0 is none. */
clf_status mark_cmyk(clf_image *shape, clf_error *err);
bool is_cmyk(const clf_image *shape);
/* These ignore the host program's locale. */
double parse_real(const char *text, char **end);
void print_real(FILE *out, double value);
void swap_bytes(void *samples, size_t count, size_t size);
/* Whether `image` is in host memory with the type and extents of `shape`, and if so, packed. */
bool matches_shape(const clf_image *image, const clf_image *shape, bool *is_packed);

/* header_words.c: the text headers of PNM and PFM, and the samples of plain PNM */
enum { WORD_BYTES = 48 };
/* Skips blanks and comments, and gives the next character or EOF. */
int next_mark(FILE *file);
clf_status read_word(clf_reader *reader, char word[WORD_BYTES], clf_error *err);
clf_status read_count(clf_reader *reader, const char *what, int64_t min, int64_t max,
                      int64_t *count, clf_error *err);
/* Reads the magic word, the width and the height. */
clf_status read_header_start(clf_reader *reader, char magic[WORD_BYTES], clf_error *err);
/* Steps from the header's last word to binary data of `bytes`. */
clf_status find_raster(clf_reader *reader, double bytes, clf_error *err);

#ifdef __cplusplus
}
#endif

#endif
