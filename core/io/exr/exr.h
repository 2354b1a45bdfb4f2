/* EXR, through OpenEXR's C++ API, because its C API lacks DWA compression.
 *
 * All parts of a file form one image with named channels, which covers the union of their data
 * windows. The parts' headers become metadata, so that the writer can restore each part.
 */
#ifndef CLF_IO_EXR_H
#define CLF_IO_EXR_H

#include "io/format/format.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const file_format exr_format;

/* These metadata entries only mark that the file has attributes or windows that say something, so
 * that another format can name their loss. The file's headers hold the values. */
#define EXR_ATTRIBUTES_KEY "exr.attributes"
#define EXR_WINDOWS_KEY    "exr.windows"

/* The functions below exist only in a build with OpenEXR. No exception escapes from them. */

/* Reads and checks the headers of all parts. It also reads each channel of 32-bit integers, to
 * preserve any values that a float cannot hold. */
clf_status exr_open(clf_reader *reader, clf_error *err);

/* Reads all channels of all parts. Samples outside a part's data window are 0. */
clf_status exr_read(clf_reader *reader, int64_t frame, void *samples, clf_error *err);

/* Checks that OpenEXR has the writer's method of compression, if it names one. */
clf_status exr_check_compression(const clf_writer *writer, clf_error *err);

/* Returns whether the file will carry a metadata entry. */
bool exr_carries(const clf_writer *writer, const char *key);

/* Writes the image, with the parts and attributes of the EXR that it came from where they fit. */
clf_status exr_write(clf_writer *writer, const void *samples, clf_error *err);

#ifdef __cplusplus
}
#endif

#endif
