/* Visits a stretch of an image's pixels in any order, as fast as memory gives them.
 *
 * The file that includes this one first defines the type `visitor`, and two functions. `visit`
 * takes one sample. `visit_alone` takes a run of pixels, in a work-group of one work-item, as on a
 * CPU.
 *
 * The launch defines STEP, the samples from one pixel to the next, and TOGETHER, how many channels
 * of a pixel are visited. If that is all of them, a GPU loads 16 bytes at a time.
 */

/* A bundle is the pixels that fill TOGETHER vectors of 16 bytes. */
#define BUNDLE_PIXELS (16 / BYTES)
/* A work-item loads this many bundles, or single pixels, before it uses any, so that the loads
 * overlap. */
#define BUNDLE_BATCH (TOGETHER == 1 ? 4 : TOGETHER == 2 ? 2 : 1)
#define PIXEL_BATCH  (STEP == TOGETHER ? 1 : 8)

/* Visits the samples of the vector that has the number `index` in its bundle. */
CLF_INLINE void visit_vector(visitor *v, uint4 words, int index)
{
    CLF_UNROLLED_FOR (i, BUNDLE_PIXELS) {
        const int byte = i * BYTES;
        const uint word = byte < 4 ? words.x : byte < 8 ? words.y : byte < 12 ? words.z : words.w;
        visit(v, (index * BUNDLE_PIXELS + i) % TOGETHER, word >> byte % 4 * 8 & MAX_KEY);
    }
}

CLF_INLINE void sweep_bundles(visitor *v, global const uint4 *vectors, int bundles, int item,
                              int items)
{
    for (int first = item; first < bundles; first += BUNDLE_BATCH * items) {
        uint4 loaded[BUNDLE_BATCH * TOGETHER];
        CLF_UNROLLED_FOR (i, BUNDLE_BATCH * TOGETHER) {
            const int bundle = min(first + (int)i / TOGETHER * items, bundles - 1);
            loaded[i] = vectors[bundle * TOGETHER + i % TOGETHER];
        }
        CLF_UNROLLED_FOR (i, BUNDLE_BATCH * TOGETHER)
            if (i < TOGETHER || first + (int)i / TOGETHER * items < bundles)
                visit_vector(v, loaded[i], i % TOGETHER);
    }
}

CLF_INLINE void sweep_pixels(visitor *v, global const sample *run, int pixels, int item, int items)
{
    for (int first = item; first < pixels; first += PIXEL_BATCH * items) {
        key loaded[PIXEL_BATCH * TOGETHER];
        CLF_UNROLLED_FOR (i, PIXEL_BATCH * TOGETHER) {
            const long pixel = min(first + (int)i / TOGETHER * items, pixels - 1);
            loaded[i] = run[pixel * STEP + i % TOGETHER];
        }
        CLF_UNROLLED_FOR (i, PIXEL_BATCH * TOGETHER)
            if (first + (int)i / TOGETHER * items < pixels)
                visit(v, i % TOGETHER, loaded[i]);
    }
}

/* Visits pixels that follow each other in memory. `items` work-items share them, of which this one
 * is number `item`. */
CLF_INLINE void sweep_run(visitor *v, global const sample *run, int pixels, int item, int items)
{
    if (GROUP == 1) {
        visit_alone(v, run, pixels);
        return;
    }
    if (STEP != TOGETHER) {
        sweep_pixels(v, run, pixels, item, items);
        return;
    }
    /* The bundles start at the first pixel that is aligned, if there is one. */
    int head = 0;
    while (head < BUNDLE_PIXELS && !is_aligned(run + head * STEP, sizeof(uint4)))
        head++;
    head = head < BUNDLE_PIXELS ? min(head, pixels) : pixels;
    const int bundles = (pixels - head) / BUNDLE_PIXELS, tail = head + bundles * BUNDLE_PIXELS;
    sweep_bundles(v, (global const uint4 *)(run + head * STEP), bundles, item, items);
    sweep_pixels(v, run, head, item, items);
    sweep_pixels(v, run + tail * STEP, pixels - tail, item, items);
}

/* Has the work-group visit up to `length` pixels of a view, from number `first` in scan order on.
 * The visit starts with `channel` in each pixel. */
CLF_INLINE void sweep_stretch(visitor *v, clf_image in, int channel, long first, int length)
{
    const long row_samples = clf_row_samples(in), rows = (long)in.extent.y * in.extent.z;
    const bool has_no_gaps = (in.extent.y == 1 || in.row_pitch == row_samples) &&
                             (in.extent.z == 1 || in.slice_pitch == row_samples * in.extent.y);
    /* A view with no gaps counts as one long row. Short rows are shared by fewer work-items. */
    const long width = (has_no_gaps ? row_samples * rows : row_samples) / STEP;
    const long end = min(first + length, row_samples * rows / STEP);
    int items = GROUP;
    while (items > 1 && items * BUNDLE_PIXELS > 2 * width)
        items /= 2;
    const int item = get_local_id(0);
    for (long row = (has_no_gaps ? 0 : first / width) + item / items; row * width < end;
         row += GROUP / items) {
        const long begin = max(first - row * width, 0L);
        global const sample *start = sample_address(in, channel, 0, 0);
        if (!has_no_gaps)
            start = sample_address(in, channel, row % in.extent.y, row / in.extent.y);
        sweep_run(v, start + begin * STEP, min(end - row * width, width) - begin, item % items,
                  items);
    }
}
