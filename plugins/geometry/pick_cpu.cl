/* The kernels that copy samples on a CPU. A work-item takes WIDTH by HEIGHT pixels of the output.
 * Where the tables show a run of neighbours, it copies them as vectors. */
#include "pick.cl"

/* This is the least run that is worth a loop of its own, and the side of a transposed block. */
#define RUN 16

/* Vectors of bits serve if no fused stage needs floats. */
#define HAS_VECTORS (CLF_CLANG_BUILTINS && !CLF_FUSED)

/* A cache line holds this many samples. Narrower stores would not keep the memory busy. */
#define LINE (64 / SAMPLE_BYTES)

#if HAS_VECTORS
typedef sample_bits bits_line __attribute__((ext_vector_type(LINE)));
typedef struct __attribute__((packed, may_alias)) {
    bits_line bits;
} unaligned_line;
typedef BITS(16) bits_row;
typedef struct __attribute__((packed, may_alias)) {
    bits_row bits;
} unaligned_row;
typedef struct __attribute__((may_alias)) {
    sample_bits channel[CHANNELS];
} whole_pixel;
#endif

/* Copies the pixels from `x` up to `end` of a row one by one. `row` is the offset for y and z. */
CLF_INLINE void pick_pixels(clf_image in, clf_image out, const pick_axis *x_axis, long row, int3 at,
                            int end, sample_bits value)
{
    CLF_NO_UNROLL
    for (int x = at.x; x < end; x++) {
        const long from = row + offset_at(x_axis, x);
        for (int c = 0; c < CHANNELS; c++)
            store_bits(out, (int3)(x * CHANNELS + c, at.yz), pick(in, from + c, value));
    }
}

/* Copies `count` pixels that lie `step` samples apart in the input, from `source` on. */
CLF_INLINE void copy_pixels(global const sample_bits *source, long step, clf_image out, int3 at,
                            int count)
{
#if HAS_VECTORS
    global whole_pixel *to =
        (global whole_pixel *)(bits_of(out) + clf_index(out, at.x * CHANNELS, at.y, at.z));
    CLF_NO_UNROLL
    for (int i = 0; i < count; i++)
        to[i] = *(global const whole_pixel *)(source + i * step);
#else
    CLF_VECTORISE(RUN)
    for (int i = 0; i < count; i++)
        for (int c = 0; c < CHANNELS; c++)
            store_bits(out, (int3)((at.x + i) * CHANNELS + c, at.yz), source[i * step + c]);
#endif
}

/* Copies `count` pixels that follow each other in the input from `source` on. */
CLF_INLINE void copy_forwards(global const sample_bits *source, clf_image out, int3 at, int count)
{
    const int samples = count * CHANNELS;
#if HAS_VECTORS
    global sample_bits *to = bits_of(out) + clf_index(out, at.x * CHANNELS, at.y, at.z);
    if (samples >= LINE) {
        /* The last vector overlaps the one before it. */
        for (long next = 0; next < samples; next += LINE) {
            const long i = min(next, (long)samples - LINE);
            ((global unaligned_line *)(to + i))->bits =
                ((global const unaligned_line *)(source + i))->bits;
        }
        return;
    }
#endif
    CLF_VECTORISE(RUN)
    for (int i = 0; i < samples; i++)
        store_bits(out, (int3)(at.x * CHANNELS + i, at.yz), source[i]);
}

/* Copies `count` pixels that run backwards in the input from `source` on. */
CLF_INLINE void copy_backwards(global const sample_bits *source, clf_image out, int3 at, int count)
{
    long done = 0;
#if HAS_VECTORS && CHANNELS <= LINE / 2
    /* A vector may end with a part of a pixel, which the next one overwrites. */
    bits_line order;
    CLF_UNROLLED_FOR (i, LINE)
        order[i] = LINE - CHANNELS - i / CHANNELS * CHANNELS + i % CHANNELS;
    global sample_bits *to = bits_of(out) + clf_index(out, at.x * CHANNELS, at.y, at.z);
    for (; done * CHANNELS + LINE <= count * CHANNELS; done += LINE / CHANNELS) {
        const bits_line bits =
            ((global const unaligned_line *)(source + (1 - done) * CHANNELS))[-1].bits;
        ((global unaligned_line *)(to + done * CHANNELS))->bits =
            __builtin_shufflevector(bits, order);
    }
#endif
    copy_pixels(source - done * CHANNELS, -CHANNELS, out, at + (int3)((int)done, 0, 0),
                count - (int)done);
}

/* This kernel serves where the output's rows are rows of the input. */
CLF_INLINE void pick_strip(PICK_PARAMETERS)
{
    OPEN_AXES;
    const int left = clf_group_id(0) * WIDTH, right = min(left + WIDTH, out.extent.x);
    const int top = clf_group_id(1) * HEIGHT, z = clf_group_id(2);
    for (int y = top; y < min(top + HEIGHT, out.extent.y); y++) {
        const long row = offset_at(&z_axis, z) + offset_at(&y_axis, y);
        for (int x = left, end; x < right; x = end) {
            const int run = x_axis.table[x].run;
            const int length = min((int)abs(run), right - x);
            const int3 at = (int3)(x, y, z);
            const bool is_run = row >= 0 && length >= RUN;
            end = is_run ? x + length : min(x + RUN, right);
            if (!is_run)
                pick_pixels(in, out, &x_axis, row, at, end, value);
            else if (run > 0)
                copy_forwards(bits_of(in) + row + offset_at(&x_axis, x), out, at, length);
            else
                copy_backwards(bits_of(in) + row + offset_at(&x_axis, x), out, at, length);
        }
    }
}

/* Copies the block of RUN by RUN pixels at `at`, and returns whether it could. */
CLF_INLINE bool transpose_block(clf_image in, clf_image out, const pick_axis *x_axis,
                                const pick_axis *y_axis, long slice, int3 at)
{
    const int x_run = x_axis->table[at.x].run, y_run = y_axis->table[at.y].run;
    if (slice < 0 || abs(x_run) < RUN || abs(y_run) < RUN)
        return false;
    const int first_y = y_run < 0 ? at.y + RUN - 1 : at.y;
    global const sample_bits *from =
        bits_of(in) + slice + offset_at(x_axis, at.x) + offset_at(y_axis, first_y);
    const long from_step = x_run < 0 ? -x_axis->pitch : x_axis->pitch;
#if HAS_VECTORS && CHANNELS == 1
    bits_row rows[RUN], mixed[RUN];
    CLF_UNROLLED_FOR (i, RUN)
        rows[i] = ((global const unaligned_row *)(from + i * from_step))->bits;
    /* Each round moves one bit of the row's number into the column's, and the other way round. */
    CLF_UNROLLED_FOR (round, 4) {
        CLF_UNROLLED_FOR (i, RUN / 2) {
            const bits_row a = rows[i], b = rows[i + RUN / 2];
            mixed[2 * i] = __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21,
                                                   6, 22, 7, 23);
            mixed[2 * i + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28,
                                                       13, 29, 14, 30, 15, 31);
        }
        CLF_UNROLLED_FOR (i, RUN)
            rows[i] = mixed[i];
    }
    global sample_bits *to = bits_of(out) + clf_index(out, at.x, first_y, at.z);
    const long to_step = y_run < 0 ? -out.row_pitch : out.row_pitch;
    CLF_UNROLLED_FOR (i, RUN)
        ((global unaligned_row *)(to + i * to_step))->bits = rows[i];
#else
    CLF_NO_UNROLL
    for (int i = 0; i < RUN; i++)
        copy_pixels(from + i * CHANNELS, from_step, out,
                    (int3)(at.x, y_run < 0 ? first_y - i : first_y + i, at.z), RUN);
#endif
    return true;
}

/* Asks for RUN rows, from number `first` on, of what the square after the one at `corner` will read
 * and write. The CPU cannot foresee that, because the rows are short and far apart. */
CLF_INLINE void prefetch_ahead(clf_image in, clf_image out, const pick_axis *x_axis,
                               const pick_axis *y_axis, long slice, int3 corner, int first)
{
    const int last_y = min(corner.y + HEIGHT, out.extent.y) - 1;
    const long start = slice + min(offset_at(y_axis, corner.y), offset_at(y_axis, last_y));
    for (int i = first; i < first + RUN; i++) {
        const long from = start + offset_at(x_axis, min(corner.x + WIDTH + i, out.extent.x - 1));
        const long to = clf_index(out, (corner.x + WIDTH) * CHANNELS, corner.y + i, corner.z);
        for (int sample = 0; sample < WIDTH * CHANNELS; sample += LINE) {
            clf_prefetch(in, from + sample);
            clf_prefetch(out, to + sample);
        }
    }
}

/* This kernel serves where the output's rows are columns of the input. */
CLF_INLINE void pick_square(PICK_PARAMETERS)
{
    OPEN_AXES;
    const int left = clf_group_id(0) * WIDTH, right = min(left + WIDTH, out.extent.x);
    const int top = clf_group_id(1) * HEIGHT, bottom = min(top + HEIGHT, out.extent.y);
    const int z = clf_group_id(2);
    const long slice = offset_at(&z_axis, z);
    for (int y = top; y < bottom; y += RUN) {
        prefetch_ahead(in, out, &x_axis, &y_axis, slice, (int3)(left, top, z), y - top);
        for (int x = left; x < right; x += RUN) {
            if (transpose_block(in, out, &x_axis, &y_axis, slice, (int3)(x, y, z)))
                continue;
            for (int row = y; row < min(y + RUN, bottom); row++)
                pick_pixels(in, out, &x_axis, slice + offset_at(&y_axis, row), (int3)(x, row, z),
                            min(x + RUN, right), value);
        }
    }
}
