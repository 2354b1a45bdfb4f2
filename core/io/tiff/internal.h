/* What the parts of the TIFF reader and writer share. Only a build with libtiff includes this.
 *
 * The folder pages/ decodes and encodes pages, and dialects/ knows what each program means by them.
 * The files here choose an image, find its planes, and move samples and metadata in and out.
 */
#ifndef CLF_IO_TIFF_INTERNAL_H
#define CLF_IO_TIFF_INTERNAL_H

#include "io/tiff/dialects/dialects.h"
#include "io/tiff/tiff.h"

/* ---- Where an image's pages lie (places.c) ------------------------------------------------ */

typedef struct page_place {
    const char *file;   /* This names another file of the set, or is NULL. */
    uint64_t directory; /* This is the offset of the page's directory. */
    /* A bare page has no directory. It is the one this many after the page that has `directory`. */
    int64_t pages_after;
} page_place;

typedef struct tiff_image {
    tiff_stack stack;
    page_place *places; /* There is one for each page of the stack, in its order. */
    bool is_bare;
    tag_directory tags;        /* These are of its first page in the open file, if it has any. */
    const tiff_series *series; /* This is NULL if the description was set aside. */
} tiff_image;

/* One other file of a set is open at a time. It starts zeroed. */
typedef struct other_file {
    const char *name;
    input_store input;
    tiff_file file;
} other_file;

/* A series with positions is read whole if this is given as the position. */
enum { ALL_POSITIONS = -1 };

/* Finds and checks the pages of one position of a series, and sets the image's stack, places and
 * tags. The caller frees the places, even after a failure. */
clf_status find_places(tiff_source *source, size_t series, int64_t position, tiff_image *image,
                       clf_error *err);

/* Makes `other` the named file of the reader's set, unless it is that already. */
clf_status other_file_open(const clf_reader *reader, const char *name, other_file *other,
                           clf_error *err);

void other_file_close(other_file *other);

/* ---- Choosing an image (choose.c) and naming its axes (axes.c) ---------------------------- */

/* Fills in a zeroed image as the file's dialect and the caller's options say, and lists the file's
 * images in the reader. On success each dimension has an axis. The caller frees the places. */
clf_status choose_image(tiff_source *source, const tiff_dialect *dialect, tiff_image *image,
                        clf_error *err);

/* Adds the planes of planar pages to a stack, and gives each dimension an axis. The caller's `axes`
 * decide, unless they are NULL. */
clf_status settle_axes(const char *axes, const tiff_series *series, tiff_stack *stack,
                       clf_error *err);

/* Fails because a series has a problem that only the caller's axes can settle. */
clf_status refuse_series(const tiff_series *series, const char *problem, clf_error *err);

/* ---- Metadata of any dialect (metadata.c, geotiff.c) -------------------------------------- */

/* These entries hold a GeoTIFF's place on the earth, its sensor model, and GDAL's two texts. */
#define GEO_KEY         "geotiff"
#define GEO_RPC_KEY     "geotiff_rpc"
#define GEO_NO_DATA_KEY "gdal_no_data"
#define GEO_BANDS_KEY   "gdal_metadata"

/* Stores what the image's tags say in the reader's metadata, and notes what no output will get. */
clf_status take_metadata(const tiff_source *source, const tiff_dialect *dialect,
                         const tiff_image *image, const page_decoder *decoder, clf_error *err);

/* Stores a GeoTIFF's tags, and gives the reader's image their spacing. */
clf_status geotiff_take(const tiff_source *source, tag_directory tags, const page_decoder *decoder,
                        clf_error *err);

/* Returns whether geotiff_take deals with a tag. */
bool is_geotiff_tag(uint16_t id);

/* Returns whether an output carries one of the entries above. */
bool geotiff_carries(const tiff_output *output, const char *key);

/* Adds the tags that the output carries to a directory, moved by any crop or change of spacing. */
void geotiff_write(const tiff_output *output, new_directory *directory);

/* ---- An output's layout (layout.c) and tags (tags.c) -------------------------------------- */

/* Chooses the dialect of the writer's file, and how its channels map to pages. */
tiff_output output_for(const clf_writer *writer);

/* Returns whether ".ome" comes before the path's extension, in any case. */
bool has_ome_name(const char *path);

/* Returns how many of a pixel's samples make its colour. TIFF calls the others extra samples. */
int colours_of(const tiff_style *style);

/* Returns whether the output carries a metadata entry that its image has. */
bool output_carries(const tiff_output *output, const char *key);

/* Returns one of exif_text_tags if the image has it and the output can carry it, or else NULL. */
const char *output_text(const tiff_output *output, uint16_t id);

/* This says how the strips of all pages were written. */
typedef struct strip_table {
    uint16_t compression, predictor;
    int64_t rows, per_page;    /* These are the rows in a strip, and the strips in a page. */
    uint64_t *offsets, *bytes; /* These have an item for each strip, in the order of the pages. */
    uint64_t end;              /* The last strip ends here. */
} strip_table;

/* Writes the directories after the strips, and then the header. The file is a BigTIFF if that is
 * asked for, or if it would pass 4 GB. */
clf_status write_directories(FILE *file, const tiff_output *output, const strip_table *strips,
                             bool is_bigtiff, clf_error *err);

/* ---- The functions of the file_format (read.c, check.c, write.c) -------------------------- */

/* Lists and checks the pages, and works out what they mean. */
clf_status tiff_open_reader(clf_reader *reader, clf_error *err);

/* Reads a slab from the planes that hold it. */
clf_status tiff_read(clf_reader *reader, slab part, void *samples, clf_error *err);

void tiff_close_reader(clf_reader *reader);

/* Checks the number of pages, the sample type and the compression. */
clf_status tiff_check(const clf_writer *writer, clf_error *err);

bool tiff_carries(const clf_writer *writer, const char *key);

/* Names the parts of entries that the file leaves out, and warns if ImageJ cannot open it. */
clf_status tiff_name_losses(clf_writer *writer, clf_error *err);

clf_status tiff_begin(clf_writer *writer, clf_error *err);

/* Writes a slab as strips. With compression, some may wait for later slabs. */
clf_status tiff_write(clf_writer *writer, slab part, const void *samples, clf_error *err);

/* Writes any strips that wait, and then the directories. */
clf_status tiff_finish(clf_writer *writer, clf_error *err);

void tiff_close_writer(clf_writer *writer);

#endif
