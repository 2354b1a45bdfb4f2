/* OpenEXR, whose C API lacks DWA: these C functions stand before its C++ one. */
#ifndef CLF_EXR_H
#define CLF_EXR_H

#include "format.h"

#ifdef __cplusplus
extern "C" {
#endif

clf_status exr_open(clf_reader *reader, clf_error *err);
clf_status exr_read(clf_reader *reader, int64_t frame, void *samples, clf_error *err);
clf_status exr_write(clf_writer *writer, const void *samples, clf_error *err);

#ifdef __cplusplus
}
#endif

#endif
