/* What the pages of a TIFF mean. TIFF itself does not say, so each program has a dialect of its
 * own, and each dialect has a file here.
 *
 * A dialect lists the file's series. A series is a stack of planes, which says which frame, slice
 * and channel each plane is, and runs of pages that hold those planes. A series is one image, or
 * one image for each position if its stack has positions.
 */
#ifndef CLF_IO_TIFF_DIALECTS_H
#define CLF_IO_TIFF_DIALECTS_H

#include "base/space.h"
#include "io/tiff/dialects/xml.h"
#include "io/tiff/pages/pages.h"

enum { MAX_DIMENSIONS = 8, UNIT_BYTES = 32, MAX_SERIES = 1 << 16 };

/* ---- The stack (stack.c, units.c) --------------------------------------------------------- */

/* A dimension with this axis counts separate images, such as the places on a microscope's stage. */
enum { AXIS_POSITION = AXIS_COUNT };

typedef struct tiff_stack {
    dimension dimensions[MAX_DIMENSIONS]; /* The planes are ordered by these, slowest first. */
    int count;
    double spacing[CLF_AXES];
    char unit[UNIT_BYTES];
    double frame_seconds;
} tiff_stack;

/* Adds a dimension as the fastest one, unless its extent is 1. An extent that is not from 1 to
 * MAX_PAGES becomes MAX_PAGES + 1, so the stack is refused later. */
void stack_add(tiff_stack *stack, int axis, int64_t extent);

/* Returns the extent along an axis, which is the product of all dimensions that have that axis. It
 * is at most MAX_PAGES + 1. */
int64_t stack_extent(const tiff_stack *stack, int axis);

/* Returns the number of planes, which is the product of all dimensions, or else MAX_PAGES + 1. */
int64_t stack_plane_count(const tiff_stack *stack);

/* Returns the index, in the stack's order, of the plane at the coordinates `at`, which are indexed
 * by AXIS_*. Every dimension must have one of those axes. */
int64_t stack_index(const tiff_stack *stack, const int64_t at[AXIS_COUNT]);

/* Returns the axis that a letter names among the stack's dimensions, or NO_AXIS. tifffile's S, for
 * the samples of a pixel, means channels. The axes x and y lie within a plane, so they give
 * NO_AXIS. */
int stack_axis_of(char letter);

/* Sets the spacing along CLF_X, CLF_Y or CLF_Z, unless it is 0 or not finite. The first spacing
 * with a unit sets the stack's unit, and later ones are converted to that. */
void stack_set_spacing(tiff_stack *stack, int axis, double spacing, const char *unit);

/* Sets the spacing along x and y from a page's resolution tags. A NULL unit means the tags' own. */
void stack_take_resolution(tiff_stack *stack, tag_directory page, const char *x_unit,
                           const char *y_unit);

/* Returns OME's name for a unit of length, or NULL if the unit is unknown. */
const char *unit_in_ome(const char *unit);

/* Returns the seconds in a unit of time, or 0 if the unit is unknown. */
double seconds_in(const char *unit);

/* Appends a number to a description, with a decimal point whatever the host program's locale. */
void append_real(text *out, double value);

/* ---- What a dialect is given, and what it lists (source.c) -------------------------------- */

/* A run that goes on to the last page of its file has this count. */
#define ALL_PAGES INT64_MAX

/* A run assigns consecutive pages to consecutive planes of a series. */
typedef struct page_run {
    size_t series;
    int64_t first_plane, first_page, count;
    const char *file; /* This is the path from the open file's folder, or NULL for the open file. */
    const char *uuid; /* The other file must have this identifier, unless it is NULL. */
} page_run;

typedef struct tiff_series {
    const char *name;
    tiff_stack stack;
    page_format format; /* This serves the list of images. */
    int planar_axis;    /* This is what the planes of a planar page are; the default is AXIS_C. */
    /* If this is set, the series is refused unless the caller names its axes. It completes the
     * sentence "its ...". */
    const char *problem;
    bool may_be_bare;  /* The planes after the first may follow its samples, with no directory. */
    bool is_accessory; /* It is a slide's label or overview, and is read only if selected. */
    bool is_elsewhere; /* Other files hold all of its planes. */
    bool
        may_be_a_stack; /* Its positions are read as slices, with a warning, if none is selected. */
    const xml_node *xml; /* This is OME's element for the image. */
} tiff_series;

typedef struct tiff_source {
    clf_reader *reader;
    tiff_file *file;
    int64_t first_page; /* This is the first page that is no preview. */
    /* These are that page's tags, and its two texts, which are "" if it lacks them. */
    tag_directory tags;
    const char *description, *software;
    bool has_caption; /* `description` is the page's second one, and the first is a caption. */

    /* The dialect fills these in. */
    LIST(tiff_series) series;
    LIST(page_run) runs;
    const xml_node *xml;
    bool has_unlisted_pages; /* Some pages that are no previews belong to no series. */
} tiff_source;

/* Adds a series whose pages are like `page`. The pointer is valid until the next is added. */
clf_status source_add_series(tiff_source *source, int64_t page, tiff_series **added,
                             clf_error *err);

/* Adds a run, or lengthens the last one if this continues it. */
clf_status source_add_run(tiff_source *source, page_run run, clf_error *err);

/* Adds a series of all the pages that are no previews, in order. The caller fills in its stack. */
clf_status source_add_all_pages(tiff_source *source, tiff_series **added, clf_error *err);

/* Returns the number of pages that are no previews. */
int64_t source_page_count(const tiff_source *source);

/* Returns the number that `bytes` bytes hold at an offset in the file, or 0 past its end. */
uint64_t source_number(const tiff_source *source, int64_t offset, size_t bytes);

/* Returns the double at an offset in the file, or 0 past its end. */
double source_double(const tiff_source *source, int64_t offset);

/* Reads a text of `bytes` bytes from the file, up to any zero byte. It is "" past the end of the
 * file, and lasts as long as the file is open. */
const char *source_text(const tiff_source *source, int64_t offset, size_t bytes);

/* Returns the second ImageDescription of a directory, or "". tifffile puts its own there if its
 * caller gives it a caption, and libtiff sees only the first. */
const char *second_description(const tiff_source *source, tag_directory tags);

/* Returns where a key's value starts in JSON text, past any opening quote or bracket. `key` has its
 * quotes. Returns "" if the key is missing. */
const char *json_value(const char *json, const char *key);

/* Opens another file of the reader's set, by its path from the folder of the reader's own. */
clf_status open_file_of_set(const clf_reader *reader, const char *name, input_store *input,
                            clf_error *err);

bool starts_with(const char *string, const char *start);

/* ---- The dialects (dialects.c, and a file for each) --------------------------------------- */

/* This is the image that is being read. */
typedef struct chosen_image {
    const tiff_series *series; /* This is NULL if the description was set aside. */
    const tiff_stack *stack; /* The caller's axes, or a single page, make it unlike the series'. */
    const page_decoder *decoder;
} chosen_image;

typedef struct tiff_dialect {
    /* Returns whether the source is in this dialect. A writer asks this about two texts alone, so
     * the source may have no file and no tags. */
    bool (*recognises)(const tiff_source *source);

    /* Refuses a file of which no page can be trusted, whatever the caller's options. It is
     * optional. */
    clf_status (*check_file)(const tiff_source *source, clf_error *err);

    /* Adds at least one series, and the runs of all. */
    clf_status (*list)(tiff_source *source, clf_error *err);

    /* Returns a problem of the chosen series that would take too long to find for each, or NULL. It
     * is optional. */
    const char *(*find_problem)(const tiff_source *source, const tiff_series *series);

    /* Gives the decoder a calibration, if the file has one. It is optional. */
    clf_status (*calibrate)(const tiff_source *source, page_decoder *decoder, clf_error *err);

    /* Stores the dialect's own metadata, once the reader's shape is known. It is optional. */
    clf_status (*take_metadata)(const tiff_source *source, const chosen_image *image,
                                clf_error *err);

    bool holds_measurements; /* A palette or min-is-white only affects the display. */
    bool has_no_colours;     /* The samples of a pixel are channels, even if the page says RGB. */
    bool owns_description;   /* The description is the dialect's data, and no caption. */
    /* The caller's axes must name each of the dimensions. In other dialects, one letter may also
     * take all pages for a single axis. */
    bool needs_each_axis_named;
} tiff_dialect;

extern const tiff_dialect plain_dialect, tifffile_dialect, imagej_dialect, nih_dialect, ome_dialect,
    micro_manager_dialect, ndtiff_dialect, scanimage_dialect, metamorph_dialect, lsm_dialect,
    fluoview_dialect, sis_dialect, md_gel_dialect, slide_dialect, eer_dialect;

/* Returns the first dialect that recognises the source, which may be plain_dialect. */
const tiff_dialect *dialect_of(const tiff_source *source);

/* Adds a series for each format of page. Its pages, previews apart, make a dimension of `axis`. */
clf_status list_by_format(tiff_source *source, int axis, clf_error *err);

/* Gives a decoder of 8-bit or 16-bit elements a calibration to f32, which it returns for the caller
 * to fill in with `count` values. It returns NULL if out of memory. */
float *add_calibration(const tiff_source *source, page_decoder *decoder, size_t *count);

/* ---- An output, and what it takes over from a TIFF input (output.c) ----------------------- */

/* This metadata entry holds a tiff_style. */
#define STYLE_KEY "tiff_style"

/* This entry holds TIFF's ColorMap, if that only colours the display of measurements. */
#define COLOUR_MAP_KEY "tiff_colour_map"

/* This entry is present, and empty, if the measurements are displayed with white as 0. */
#define INVERTED_KEY "tiff_inverted"

/* A ColorMap of this many values has the 256 colours of one of ImageJ's lookup tables. */
enum { LUT_VALUES = 3 * 256 };

/* A style describes an image in a TIFF, and how its channels are stored. */
typedef struct tiff_style {
    clf_type type;
    int64_t extent[CLF_AXES], frames, channels;
    uint16_t samples, photometric, extra, orientation;
    /* The input's pages had this many samples, which share a label or a Channel element. It exceeds
     * `samples` if they are to be written as a page each. */
    uint16_t input_samples;
    char ome_order[sizeof "XYZCT"]; /* This is OME's DimensionOrder, or "" in other dialects. */
} tiff_style;

typedef struct tiff_output {
    const clf_image *shape;
    tiff_style style;
    tiff_style as_read; /* This is zeroed unless the image came from a TIFF. */
    tiff_stack stack;
    bool is_ome, is_imagej; /* These say which description it gets, if any. */
} tiff_output;

/* Returns which channel of the TIFF input a channel of the output is, or -1 if that is unknown. */
int64_t output_source_channel(const tiff_output *output, int64_t channel);

/* Returns whether each channel of the output is a channel of the TIFF input. */
bool output_has_source_channels(const tiff_output *output);

/* Returns whether the output's channels are just the input's, in their order. */
bool output_has_same_channels(const tiff_output *output);

/* Returns the input's index, along CLF_X, CLF_Y or CLF_Z, of the output's first sample. */
int64_t output_corner(const tiff_output *output, int axis);

/* Returns whether each slice and frame of the output is one of the TIFF input. */
bool output_has_source_planes(const tiff_output *output);

/* Returns whether the output has the input's extents, with each sample where it was. */
bool output_has_same_extents(const tiff_output *output);

/* Turns a position in the input's indices into one in the output's. Returns false if there is no
 * such position. */
bool output_position(const tiff_output *output, double position[CLF_AXES]);

/* ---- ImageJ's description and display (imagej*.c) ----------------------------------------- */

enum { TAG_IMAGEJ_BYTE_COUNTS = 50838, TAG_IMAGEJ_DATA = 50839 };

/* These entries hold what ImageJ keeps beside the samples. imagej_display.c describes them. */
#define IMAGEJ_LUTS_KEY       "imagej_luts"
#define IMAGEJ_RANGES_KEY     "imagej_ranges"
#define IMAGEJ_RANGE_KEY      "imagej_range"
#define IMAGEJ_LABELS_KEY     "imagej_labels"
#define IMAGEJ_SETTINGS_KEY   "imagej_settings"
#define IMAGEJ_ORIGIN_KEY     "imagej_origin"
#define IMAGEJ_VALUE_UNIT_KEY "imagej_value_unit"
#define IMAGEJ_INFO_KEY       "imagej_info"
#define IMAGEJ_PROPERTIES_KEY "imagej_properties"
#define IMAGEJ_ROI_KEY        "imagej_roi"
#define IMAGEJ_OVERLAY_KEY    "imagej_overlay"

/* Returns whether an output with ImageJ's description would carry one of those entries. */
bool imagej_carries(const tiff_output *output, const char *key);

/* Returns whether it would carry any of them. */
bool imagej_carries_any(const tiff_output *output);

/* Adds the description, and ImageJ's other tags, to the first page's directory. */
void imagej_write(const tiff_output *output, new_directory *directory);

/* Makes the ColorMap of an output that is one channel of a composite. Returns false otherwise. */
bool imagej_colour_map(const tiff_output *output, uint16_t map[LUT_VALUES]);

/* ---- OME's description (ome*.c) ----------------------------------------------------------- */

/* This entry holds the XML of an OME input's image, cut down to what an output can take over. */
#define OME_KEY "ome_image"

/* Returns whether the description of another file of a set has the identifier `uuid`, or none. */
bool ome_may_have_uuid(const char *description, const char *uuid);

/* Names the parts of OME_KEY that no longer suit an OME output. */
clf_status ome_name_losses(clf_writer *writer, const tiff_output *output, clf_error *err);

/* Adds the description to the first page's directory. */
void ome_write(const tiff_output *output, new_directory *directory);

#endif
