/* The types that hosts, plugins and the file library have in common. Include clfilter.h, plugin.h
 * or io.h, and not this header.
 *
 * Public structs only ever grow at the end, and zero always means "the default". A struct that may
 * grow starts with `size`: set that to the struct's sizeof, or leave it 0 for the fields of release
 * 1.0. Some structs of plugin.h may grow although they have no `size`. Those are the descriptors
 * and clf_kernel, whose sizes CLF_PLUGIN records, and clf_value, clf_reach and clf_shape, which a
 * plugin sees only through pointers. All other structs keep their layout for good.
 *
 * The structs here own nothing, and the functions are thread-safe.
 */
#ifndef CLFILTER_TYPES_H
#define CLFILTER_TYPES_H

#include "samples.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* CLF_EXPORT marks what a library or a plugin exports. */
#if !defined(_WIN32)
#define CLF_EXPORT __attribute__((visibility("default")))
#elif !defined(CLF_EXPORT)
#define CLF_EXPORT __declspec(dllexport)
#endif

/* CLF_PRINTF lets the compiler check a format. The libraries take ISO C's formats everywhere, but
 * MinGW's GCC would check against Microsoft's. */
#if defined(__MINGW32__) && !defined(__clang__)
#define CLF_PRINTF(f, a) __attribute__((format(gnu_printf, f, a)))
#elif defined(__GNUC__) || defined(__clang__)
#define CLF_PRINTF(f, a) __attribute__((format(printf, f, a)))
#else
#define CLF_PRINTF(f, a)
#endif

#define CLF_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* An image has at most this many samples along one axis, and in one row of all its channels. */
#define CLF_MAX_EXTENT (INT64_C(1) << 29)
/* An image has at most this many samples in all. */
#define CLF_MAX_SAMPLES (INT64_C(1) << 48)

/* As a port's `types`, this takes every sample type from CLF_U8 to CLF_I32. */
#define CLF_ALL_TYPES ((2u << CLF_I32) - (1u << CLF_U8))

typedef enum clf_status {
    CLF_OK = 0,
    CLF_ERROR_USAGE,  /* wrong pipeline text, parameter or call, whatever the images are */
    CLF_ERROR_IMAGE,  /* a shape, type or content that does not suit the work */
    CLF_ERROR_DEVICE, /* no such device, or OpenCL failed */
    CLF_ERROR_MEMORY, /* out of memory, or a budget that no tiling can meet */
    CLF_ERROR_PLUGIN, /* a filter broke the plugin contract, or its kernel does not compile */
    CLF_ERROR_FILE,
    CLF_ERROR_CANCELLED,
} clf_status;

/* These are the indices into per-axis arrays, and the length of such an array. */
enum { CLF_X, CLF_Y, CLF_Z, CLF_AXES };

/* A box holds the positions from `origin` up to, but not including, `origin + extent`. */
typedef struct clf_box {
    int64_t origin[CLF_AXES];
    int64_t extent[CLF_AXES];
} clf_box;

/* This is one argument of a filter. Set `name` and exactly one of `text`, `numbers` and `image`. */
typedef struct clf_arg {
    const char *name;
    const char *text;      /* any parameter's value, as in pipeline text but never quoted */
    const double *numbers; /* a number, a truth value, a per-axis value, a list or a matrix */
    size_t count;          /* of `numbers`; 0 means 1 */
    size_t columns, rows;  /* of a matrix; 0 means a single row, or a single plane */
    int image;             /* a clf_node: an image for an input port, or a named number or data */
} clf_arg;

/* This metadata entry names the channels, with a zero byte after each name. What comes before a
 * name's last dot is the channel's layer, as in "Diffuse.R". */
#define CLF_CHANNEL_NAMES "channel_names"
/* This entry is an int64_t for each channel: its index in the image as that was read, or -1 if it
 * has no such source. A filter that picks channels sets it, so that a writer can tell which of a
 * file's per-channel settings still apply. The core removes it if the count is wrong. */
#define CLF_SOURCE_CHANNELS "source_channels"
/* This entry names the layer that holds the main picture, if it has none of the usual names. */
#define CLF_MAIN_LAYER "main_layer"
/* This entry holds an ICC profile, which PNG, JPEG and TIFF keep but never apply. */
#define CLF_ICC_PROFILE "icc"
/* This entry says whether the colours are multiplied by their alpha channel. It holds the text
 * "premultiplied" or "straight". Without it, nothing is known and nothing is converted. */
#define CLF_ALPHA "alpha"

/* This entry names the unit of an image's spacing and origin, such as "mm" or "um". */
#define CLF_SPACING_UNIT "spacing_unit"
/* This entry says where the image lies in the world, and is absent if that is unknown. It is 12
 * doubles, a 3x4 matrix by rows, which takes (origin + index * spacing, 1) to the centre of a
 * sample in the world. An unknown spacing counts as 1, and the world has the spacing's unit. For a
 * patient, the world's axes point right, anterior and superior, as NIfTI's do.
 *
 * The first three columns are thus directions, normally of length 1. A filter that crops or
 * resamples changes only the origin and the spacing. One that flips or turns changes this entry. */
#define CLF_WORLD_TRANSFORM "world_transform"
/* This entry has the same form, and gives a sample's position in the pixels of the image as that
 * was read. A filter that flips, turns or resamples sets it, so that a writer can move what a file
 * says in pixels, such as its resolution. Without it, that position is origin / spacing + index. */
#define CLF_SOURCE_TRANSFORM "source_transform"

/* These entries describe a camera's frame. The pattern is "rggb", "bggr", "grbg" or "gbrg" and a
 * zero byte: the top-left 2x2 of the mosaic in row order. The others are arrays of double. */
#define CLF_BAYER_PATTERN "bayer_pattern"
#define CLF_BLACK_LEVEL   "black_level"   /* of red, green and blue, in the samples' units */
#define CLF_WHITE_LEVEL   "white_level"   /* one number: where the sensor saturates */
#define CLF_WHITE_BALANCE "white_balance" /* the gains of red, green and blue; green's is 1 */
#define CLF_CAMERA_MATRIX "camera_matrix" /* 3x3 by rows: from balanced colour to linear sRGB */

/* A layer is a group of channels whose names have the same start. This struct describes the colour,
 * vector or single value in its first channels. */
typedef struct clf_layer {
    int64_t first, count; /* These are the first channel, and the number of them: 1 to 3. */
    bool has_alpha;       /* The next channel after those is an alpha channel. */
    char name[512];
} clf_layer;

/* A node stands for an image inside a graph, or for a named number or data. It is never 0. */
typedef int clf_node;

/* Returns what the last part of a channel's name stands for: 'R', 'G', 'B', 'A', 'X', 'Y' or
 * 'Z', or else '?'. The part may be that letter or a word such as "red", in any case. */
static inline char clf_channel_letter(const char *part)
{
    static const char *const words[] = {"RED", "GREEN", "BLUE", "ALPHA", "X", "Y", "Z"};
    for (size_t i = 0; i < CLF_COUNT(words); i++) {
        size_t same = 0;
        while (words[i][same] && (part[same] & ~('a' - 'A')) == words[i][same])
            same++;
        if (same && !part[same] && (same == 1 || !words[i][same]))
            return words[i][0];
    }
    return '?';
}

/* Returns the size of one sample in bytes. */
static inline size_t clf_type_size(clf_type type)
{
    return type == CLF_U8 ? 1 : type >= CLF_F32 ? 4 : 2;
}

/* Returns whether samples of this type are floating-point numbers. */
static inline bool clf_type_is_float(clf_type type)
{
    return type == CLF_F16 || type == CLF_F32;
}

/* Returns whether this is u32 or i32. A float holds their values exactly only up to 2^24. */
static inline bool clf_type_is_int32(clf_type type)
{
    return type == CLF_U32 || type == CLF_I32;
}

/* Returns the least value of an integer type. */
static inline double clf_type_min(clf_type type)
{
    return type == CLF_I16 ? INT16_MIN : type == CLF_I32 ? INT32_MIN : 0;
}

/* Returns the largest value of an integer type. */
static inline double clf_type_max(clf_type type)
{
    return clf_type_min(type) + (double)((UINT64_C(1) << 8 * clf_type_size(type)) - 1);
}

/* Returns the type's name in pipeline text, such as "u8", as a static string. */
static inline const char *clf_type_name(clf_type type)
{
    static const char *const names[] = {"none", "u8", "u16", "i16", "f16", "f32", "u32", "i32"};
    return names[type >= CLF_U8 && type <= CLF_I32 ? type : 0];
}

#ifdef __cplusplus
}
#endif

#endif
