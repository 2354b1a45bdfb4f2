/* The entry of camera raw files in the list of formats. A build without LibRaw still recognises
 * the files. */
#include "io/camera/internal.h"

#define CORRECTIONS "the camera's gain maps and black pattern"
#define LEVELS      "the camera's raw settings, such as its Bayer pattern, levels and colour data"

static const metadata_entry own_entries[] = {
    /* The Bayer pattern and the white level are not listed, because `crop` and `demosaic` set them
     * for images that no camera made. */
    {CLF_BLACK_LEVEL, LEVELS},
    {CLF_WHITE_BALANCE, LEVELS},
    {CLF_CAMERA_MATRIX, LEVELS},
    {CLF_MOSAIC_MAPS, CORRECTIONS},
    {CLF_COLOUR_MAPS, CORRECTIONS},
    {CLF_DEFAULT_CROP, "the default crop"},
    {CLF_BASELINE_EXPOSURE, "the baseline exposure"},
    {0},
};

const file_format camera_format = {
    .name = "camera raw",
    .extensions = {"3fr", "arw", "cr2", "cr3", "crw", "dcr", "dng", "erf",
                   "iiq", "kdc", "mef", "mos", "mrw", "nef", "nrw", "orf",
                   "pef", "raf", "rw2", "rwl", "sr2", "srf", "srw", "x3f"},
    .is_read_only = true,
    .own_entries = own_entries,
    .recognises = has_camera_signature,
#if HAVE_LIBRAW
    .open = camera_open,
    .read = camera_read,
    .close_reader = camera_close,
#else
    .missing_library = "LibRaw (libraw-dev)",
#endif
};
