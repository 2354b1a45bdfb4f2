/* The entry of camera raw files in the list of formats. A build without LibRaw still recognises
 * the files. */
#include "io/camera/internal.h"

const file_format camera_format = {
    .name = "camera raw",
    .extensions = {"3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf",
                   "iiq", "kdc", "mef", "mos", "mrw", "nef", "nrw", "orf",
                   "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f"},
    .is_read_only = true,
    .recognises = has_camera_signature,
#if HAVE_LIBRAW
    .open = camera_open,
    .read = camera_read,
    .close_reader = camera_close,
#else
    .missing_library = "LibRaw (libraw-dev)",
#endif
};
