/* Records the launches of label_numbers and label_faces. */
#include "label.h"

enum {
    GPU_CHUNK_WORDS = 256,
    /* A CPU's chunks are long, so that most joins stay inside them, but each core gets several. */
    LEAST_CPU_CHUNK_WORDS = 1 << 12,
    MOST_CPU_CHUNK_WORDS = 1 << 17,
    CHUNKS_PER_CORE = 4,
    /* A word makes at most about 128 walks, and all their steps must fit llvmpipe's 65535 turns. */
    DEFAULT_MAX_STEPS = 256,
    /* Nearly all images need one round, and each further one shortens every path many times. */
    MAX_ROUNDS = 10000,
    /* This is a rough cost of each launch. */
    OPERATIONS_PER_PIXEL = 8,
    /* clf_report_scratch takes no more counts than this. */
    MAX_REPORTED_CHANNELS = 1 << 22,
};

/* The kernels index the words and the runs of a batch with ints, which may step past the end. */
#define MAX_BATCH_RUNS (INT32_MAX - 2 * MOST_CPU_CHUNK_WORDS)

/* This is a batch while it is being recorded, with its scratch memory. */
typedef struct recorder {
    clf_builder *builder;
    label_batch batch;
    int64_t parts, chunks;
    int items; /* in a work-group */
    clf_operand about, sums;
    clf_operand words;                   /* a uint2 for each word */
    clf_operand run_counts, root_counts; /* a uint for each chunk */
    clf_operand parents, numbers;        /* a uint for each run; only roots have a number */
} recorder;

static int64_t part_words(const label_batch *batch)
{
    const int *block = batch->layout.block;
    return clf_div_up(block[CLF_X], WORD_BITS) * block[CLF_Y] * block[CLF_Z];
}

static int64_t word_runs(const label_batch *batch)
{
    return clf_min(clf_div_up(batch->layout.block[CLF_X], 2), MAX_WORD_RUNS);
}

/* Returns for how many runs a batch needs room on any device. Equal chunks add at most a word each.
 */
static int64_t most_runs(const label_batch *batch)
{
    const int64_t words = part_words(batch) + part_words(batch) / GPU_CHUNK_WORDS;
    return volume_of(batch->blocks) * batch->channels * words * word_runs(batch);
}

static void cut_into_chunks(label_batch *batch, const clf_builder *builder)
{
    const int *block = batch->layout.block;
    const int64_t words = part_words(batch);
    const int64_t share = words / CHUNKS_PER_CORE / builder->traits->compute_units;
    const bool is_cpu = builder->variant == CPU_VARIANT;
    const int64_t longest =
        is_cpu ? clf_min(clf_max(share, LEAST_CPU_CHUNK_WORDS), MOST_CPU_CHUNK_WORDS)
               : GPU_CHUNK_WORDS;
    batch->row_words = (int)clf_div_up(block[CLF_X], WORD_BITS);
    batch->part_words = (int)words;
    batch->chunk_words = (int)clf_div_up(words, clf_div_up(words, longest));
    batch->part_chunks = (int)clf_div_up(words, batch->chunk_words);
    batch->chunk_runs = batch->chunk_words * (int)word_runs(batch);
    /* A word looks back by a slice, a row and a word. A part's first chunk has nothing before it.
     */
    const int64_t rows_back = (block[CLF_Z] > 1 ? block[CLF_Y] : 0) + (block[CLF_Y] > 1);
    const int64_t reach = batch->part_chunks > 1 ? rows_back * batch->row_words + 1 : 0;
    batch->has_links = !is_cpu;
    batch->outer_words = (int)clf_min(is_cpu ? reach : words, batch->chunk_words);
}

static label_batch whole_image_batch(const block_grid *grid)
{
    label_batch batch = {.blocks = {1, 1, 1}, .channels = (int)grid->channels};
    for (int axis = 0; axis < CLF_AXES; axis++)
        batch.layout.block[axis] = (int)grid->extent[axis];
    return batch;
}

bool fits_one_batch(const block_grid *grid)
{
    const label_batch batch = whole_image_batch(grid);
    return most_runs(&batch) <= MAX_BATCH_RUNS;
}

static clf_operand scratch(clf_builder *builder, int64_t count, size_t size)
{
    return CLF_MEMORY(clf_scratch(builder, (size_t)count * size));
}

static recorder begin_batch(clf_builder *builder, label_batch batch)
{
    recorder r = {.builder = builder, .batch = batch, .items = 1};
    cut_into_chunks(&r.batch, builder);
    r.batch.connectivity = (int)clf_number(builder->stage, "connectivity");
    r.parts = volume_of(batch.blocks) * batch.channels;
    r.chunks = r.parts * r.batch.part_chunks;
    const int64_t most_items = clf_min(GPU_CHUNK_WORDS, (int64_t)builder->traits->max_group_size);
    while (builder->variant == GPU_VARIANT && r.items <= most_items / 2)
        r.items *= 2;

    clf_memory about;
    label_batch *copy = clf_constants(builder, sizeof *copy, &about);
    if (copy)
        *copy = r.batch;
    r.about = CLF_MEMORY(about);
    r.sums = CLF_LOCAL(2 * sizeof(uint32_t) * (size_t)r.items);
    r.words = scratch(builder, r.parts * r.batch.part_words, 2 * sizeof(uint32_t));
    r.run_counts = scratch(builder, r.chunks, sizeof(uint32_t));
    r.root_counts = scratch(builder, r.chunks, sizeof(uint32_t));
    r.parents = scratch(builder, r.chunks * r.batch.chunk_runs, sizeof(uint32_t));
    r.numbers = scratch(builder, r.chunks * r.batch.chunk_runs, sizeof(uint32_t));
    return r;
}

static void launch(const recorder *r, const char *source, const char *function, int64_t groups,
                   const clf_operand *operands)
{
    const double pixels = (double)r->parts * r->batch.part_words * WORD_BITS;
    clf_launch(r->builder, &(clf_kernel){.source = source,
                                         .function = function,
                                         .operands = operands,
                                         .groups = {groups},
                                         .group_size = {r->items},
                                         .operations = OPERATIONS_PER_PIXEL * pixels,
                                         .stores = CLF_STORES_SAMPLES});
}

/* Leaves each run pointing at the first run of its component within its part. */
static void find_components(const recorder *r)
{
    clf_builder *builder = r->builder;
    launch(r, "pack.cl", "pack_runs", r->chunks,
           CLF_OPERANDS(r->about, CLF_VIEW(*builder->in[IMAGE]), r->words, r->run_counts,
                        r->parents, r->sums));
    const clf_operand max_steps = CLF_INT(clf_tuned(builder, "steps", DEFAULT_MAX_STEPS));
    if (r->batch.has_links)
        launch(r, "link.cl", "link_rows", r->chunks,
               CLF_OPERANDS(r->about, r->words, r->run_counts, r->parents, max_steps,
                            CLF_LOCAL(sizeof(uint32_t) * GPU_CHUNK_WORDS * MAX_WORD_RUNS)));
    else
        launch(r, "merge_inside.cl", "merge_inside", r->chunks,
               CLF_OPERANDS(r->about, r->words, r->parents));
    const clf_memory flag = clf_begin_repeat(builder, MAX_ROUNDS);
    launch(r, "merge.cl", "merge_runs", r->chunks,
           CLF_OPERANDS(r->about, r->words, r->parents, max_steps, CLF_MEMORY(flag)));
    launch(r, "merge.cl", "flatten_trees", r->chunks,
           CLF_OPERANDS(r->about, r->run_counts, r->parents, r->root_counts, max_steps,
                        CLF_MEMORY(flag), r->sums));
    clf_end_repeat(builder);
}

/* Numbers the components of each part from 1, and returns the memory that has the parts' counts. */
static clf_memory number_within_parts(const recorder *r)
{
    const clf_memory totals = clf_scratch(r->builder, (size_t)r->parts * sizeof(uint32_t));
    launch(r, "number.cl", "sum_roots", r->parts,
           CLF_OPERANDS(r->about, r->root_counts, CLF_MEMORY(totals), r->sums));
    launch(r, "number.cl", "number_roots", r->chunks,
           CLF_OPERANDS(r->about, r->run_counts, r->parents, r->root_counts, r->numbers, r->sums));
    return totals;
}

static void launch_on_table(const recorder *r, const char *function, const clf_view *table)
{
    const int64_t groups = clf_div_up(volume_of(r->batch.layout.summary), GROUP_ENTRIES);
    launch(r, "faces.cl", function, r->parts * groups,
           CLF_OPERANDS(r->about, r->words, r->parents, r->numbers, CLF_VIEW(*table)));
}

static void write_labels(const recorder *r)
{
    const clf_operand out = CLF_VIEW(*r->builder->out[0]);
    if (r->builder->variant == CPU_VARIANT)
        launch(r, "number.cl", "write_by_words", r->chunks,
               CLF_OPERANDS(r->about, r->words, r->parents, r->numbers, out));
    else
        launch(r, "number.cl", "write_by_pixels", r->chunks,
               CLF_OPERANDS(r->about, r->words, r->parents, r->numbers, out,
                            CLF_LOCAL(4 * sizeof(uint32_t) * GPU_CHUNK_WORDS)));
}

/* ---- Tiles -------------------------------------------------------------------------------- */

/* Records what follows find_components for one batch. */
typedef void batch_ending(const recorder *r);

static void summarise(const recorder *r)
{
    number_within_parts(r);
    launch_on_table(r, "write_summaries", r->builder->out[0]);
}

static void number_from_table(const recorder *r)
{
    launch(r, "faces.cl", "clear_numbers", r->chunks,
           CLF_OPERANDS(r->about, r->run_counts, r->numbers));
    launch_on_table(r, "number_from_faces", r->builder->in[TABLE]);
    launch_on_table(r, "number_along_rows", r->builder->in[TABLE]);
    write_labels(r);
}

/* Records the blocks of a tile, in several batches if they have too many runs for one. */
static void record_blocks(clf_builder *builder, batch_ending *ending)
{
    const block_grid *grid = builder->stage->state;
    label_batch most = {.layout = grid->layout, .channels = (int)grid->channels};
    int64_t blocks[CLF_AXES], batches[CLF_AXES];
    for (int axis = 0; axis < CLF_AXES; axis++) {
        blocks[axis] = clf_div_up(builder->in[IMAGE]->box.extent[axis], grid->layout.block[axis]);
        most.blocks[axis] = (int)blocks[axis];
    }
    for (int axis = CLF_Z; axis >= CLF_X; axis--) {
        most.blocks[axis] = 1;
        most.blocks[axis] =
            (int)clf_min(clf_max(MAX_BATCH_RUNS / most_runs(&most), 1), blocks[axis]);
        batches[axis] = clf_div_up(blocks[axis], most.blocks[axis]);
    }
    if (most_runs(&most) > MAX_BATCH_RUNS) {
        clf_fail(builder->stage, CLF_ERROR_IMAGE,
                 "the image has too many channels; pick fewer with `channels`");
        return;
    }
    for (int64_t number = 0; number < clf_volume(batches); number++) {
        label_batch batch = most;
        int64_t rest = number;
        for (int axis = 0; axis < CLF_AXES; rest /= batches[axis++]) {
            batch.first_block[axis] = (int)(rest % batches[axis]) * most.blocks[axis];
            batch.blocks[axis] =
                (int)clf_min(most.blocks[axis], blocks[axis] - batch.first_block[axis]);
        }
        const recorder r = begin_batch(builder, batch);
        find_components(&r);
        ending(&r);
    }
}

void record_faces(clf_builder *builder)
{
    record_blocks(builder, summarise);
}

void record_numbers(clf_builder *builder)
{
    if (builder->in[TABLE]) {
        record_blocks(builder, number_from_table);
        return;
    }
    const recorder r = begin_batch(builder, whole_image_batch(builder->stage->state));
    find_components(&r);
    const clf_memory counts = number_within_parts(&r);
    write_labels(&r);
    if (r.parts <= MAX_REPORTED_CHANNELS)
        clf_report_scratch(builder, counts, note_counts);
}
