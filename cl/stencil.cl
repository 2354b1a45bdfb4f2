/* What the kernels that run stencils share. Only the core launches them.
 *
 * A stencil is a function that computes one sample, and reads its neighbours with `at`. The kernels
 * of stencil_cpu.cl and stencil_gpu.cl first copy a tile of the input to local memory, as floats
 * and with its border, so that `at` is one load at a constant distance. stencil_direct.cl serves
 * windows that are too large for that. The core defines these macros:
 *
 *   CLF_RADIUS_X, _Y, _Z   how far the function may read
 *   CLF_CHANNELS           the channels of the input and of the output
 *   CLF_HAS_INTEGERS       1 if the input has an integer type
 *   CLF_WIDTH, CLF_HEIGHT  the samples in a row, and the rows, that a work-group computes
 *   CLF_ROWS               the rows that a work-item computes at once, to share their loads
 *   CLF_PITCH              the samples in a row of the tile, or 0 if there is no tile
 */

#define CLF_RADIUS    ((int3)(CLF_RADIUS_X, CLF_RADIUS_Y, CLF_RADIUS_Z))
#define CLF_HALO      (2 * CLF_RADIUS_X * CLF_CHANNELS)
#define CLF_TILE_ROWS (CLF_HEIGHT + 2 * CLF_RADIUS_Y)
#define CLF_PLANES    (2 * CLF_RADIUS_Z + 1)
#define CLF_PLANE     (CLF_TILE_ROWS * CLF_PITCH)

/* A window is the neighbourhood of one sample. The fields leave no padding, as in clf_image. */
typedef struct {
#if CLF_PITCH
    local const float *centre;
#else
    int4 site;
    const clf_image *image;
    clf_border border;
    long padding;
#endif
    int *stray_line; /* This receives the line of any `at` that goes beyond the radius. */
} clf_window;

/* Returns the sample at an offset from the window's centre. The compiler removes the test of the
 * radius wherever it knows the offset's range. */
CLF_INLINE float clf_at(const clf_window *window, int dx, int dy, int dz, int line)
{
    const bool strays = ((uint)dx + CLF_RADIUS_X > 2 * CLF_RADIUS_X) |
                        ((uint)dy + CLF_RADIUS_Y > 2 * CLF_RADIUS_Y) |
                        ((uint)dz + CLF_RADIUS_Z > 2 * CLF_RADIUS_Z);
    *window->stray_line = max(*window->stray_line, strays ? line : 0);
#if CLF_PITCH
    const float value =
        window->centre[strays ? 0 : dz * CLF_PLANE + dy * CLF_PITCH + dx * CLF_CHANNELS];
#if CLF_CLANG_BUILTINS && CLF_HAS_INTEGERS
    __builtin_assume(value == value); /* This spares fmin and fmax their tests for NaN. */
#endif
    return value;
#else
    const int4 offset = strays ? (int4)0 : (int4)(dx, dy, dz, 0);
    return clf_read(*window->image, window->site + offset, window->border);
#endif
}

/* With `| 0`, an offset that is a float does not compile. It would else be cut off in silence. */
#define at(dx, dy, dz) clf_at(p.clf_window, (dx) | 0, (dy) | 0, (dz) | 0, __LINE__)

/* Calls the stencil with its parameters. The core generates the definition. */
CLF_INLINE float clf_call_stencil(const clf_window *window, CLF_READ_ONLY float *words,
                                  int3 position, int channel);

/* Returns the stencil's result at `where`, which is (sample of the row, y, z) in the output's box.
 * If the function reads beyond its radius, the result is NaN and `*stray_line` is raised.
 * A kernel may also compute samples past the end of the box, and drop them. Nothing that those read
 * counts. */
CLF_INLINE float clf_stencil_result(clf_window *window, CLF_READ_ONLY float *words, clf_image out,
                                    int3 where, int *stray_line)
{
    int line = 0;
    window->stray_line = &line;
    const int3 position = (int3)(out.origin.x + (int)((uint)where.x / CLF_CHANNELS),
                                 out.origin.y + where.y, out.origin.z + where.z);
    const float result = clf_call_stencil(window, words, position, (uint)where.x % CLF_CHANNELS);
    const bool counts = (where.x < clf_row_samples(out)) & (where.y < out.extent.y);
    *stray_line = max(*stray_line, counts ? line : 0);
    return line ? NAN : result;
}

/* Tells the host of a read beyond the radius, which fails the run. */
CLF_INLINE void clf_report_stray(global int *reported, int line)
{
    if (line)
        atomic_max(reported, line);
}

#if CLF_PITCH

/* Returns the corner of the tile that a work-group needs, as (sample of the row, y, z) in the
 * input's box. `first` is the group's first result. */
CLF_INLINE int3 clf_tile_corner(clf_image in, clf_image out, int3 first)
{
    return first + (out.origin - in.origin - CLF_RADIUS) * (int3)(CLF_CHANNELS, 1, 1);
}

/* Works as clf_stencil_result does, for the result that lies x samples and y rows from `first`. */
CLF_INLINE float clf_result_from_tile(local const float *tile, CLF_READ_ONLY float *words,
                                      clf_image out, int3 first, int x, int y, int *stray_line)
{
    clf_window window;
    window.centre = tile + CLF_RADIUS_Z * CLF_PLANE + CLF_RADIUS_Y * CLF_PITCH + CLF_HALO / 2 +
                    (long)y * CLF_PITCH + x;
    return clf_stencil_result(&window, words, out, (int3)(first.x + x, first.y + y, first.z),
                              stray_line);
}

#endif
