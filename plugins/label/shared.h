/* What the C code and the kernels of `label` must agree on. label.h explains the words. */
#ifndef LABEL_SHARED_H
#define LABEL_SHARED_H

enum {
    WORD_BITS = 32,
    MAX_WORD_RUNS = WORD_BITS / 2,
    /* One work-group handles this many entries of a summary. */
    GROUP_ENTRIES = 256,
    /* An entry of a face has a bit for each of its two pixels, and their label above those. */
    PAIR_BITS = 2,
};

/* This says how an image is cut into blocks, and what the summary of a block holds.
 *
 * A summary is a list of 32-bit entries. It starts with one for each row of the block. Then come
 * the low and the high face of each axis along which the image is cut. An entry of a face stands
 * for a pair of neighbouring pixels, which cannot have different labels. */
typedef struct block_layout {
    int block[3];   /* the extents of a block */
    int summary[3]; /* A summary fills a box of these extents in a table, with x fastest. */
    int face_start[3], face_entries[3]; /* of the low face, by axis; the high face follows it */
} block_layout;

/* The pairs of a face lie along PAIRED_AXIS, and its rows follow each other along ROW_AXIS. */
#define PAIRED_AXIS(axis) ((axis) == 0 ? 1 : 0)
#define ROW_AXIS(axis)    ((axis) == 2 ? 1 : 2)

/* A batch is a box of blocks that one series of launches labels, each channel of each block by
 * itself. An image that is not tiled is one batch of one block. */
typedef struct label_batch {
    block_layout layout;
    int first_block[3]; /* counted from the corner of the views */
    int blocks[3];
    int channels, connectivity;
    int row_words, part_words, part_chunks;
    int chunk_words, chunk_runs; /* A chunk has at most these. */
    /* The first words of a chunk may touch runs of other chunks. merge_runs takes this many, and
     * merge_inside the others. */
    int outer_words;
    int has_links; /* This is 1 if link_rows runs, and 0 if merge_inside does. */
} label_batch;

#endif
