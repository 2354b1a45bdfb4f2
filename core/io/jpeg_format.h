/* JPEG, through libjpeg-turbo. A picture is turned upright as it is read, and of its metadata only
 * the ICC profile travels on. */
#ifndef CLF_JPEG_FORMAT_H
#define CLF_JPEG_FORMAT_H

#include "format.h"

#include <jpeglib.h>
#include <setjmp.h>

#include <jerror.h> /* whose codes depend on what jpeglib.h defines */

/* jpeg_trap.c: libjpeg's errors, and its warnings of damage, set `err` and jump to `escape`. */
typedef struct jpeg_trap {
    struct jpeg_error_mgr manager;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    clf_status status;
    clf_error *err;
} jpeg_trap;

struct jpeg_error_mgr *set_trap(jpeg_trap *trap, clf_error *err);
/* Adobe's CMYK files store the share of each ink that is absent. `to` may be `from`. */
void invert_inks(const JSAMPLE *from, JSAMPLE *to, int64_t count);

/* jpeg_read.c, jpeg_write.c */
clf_status open_jpeg(clf_reader *reader, clf_error *err);
clf_status read_jpeg(clf_reader *reader, int64_t frame, void *samples, clf_error *err);
clf_status check_jpeg(const clf_writer *writer, clf_error *err);
clf_status write_jpeg(clf_writer *writer, const void *samples, clf_error *err);

#endif
