/* `demosaic` in plain C, as the papers state its methods. It works on one slice at a time, extended
 * by mirroring. */
#include "demosaic.h"

#include <math.h>
#include <stdlib.h>

enum { MARGIN = MENON_HALO };

typedef struct pixel {
    double colour[COLOURS];
    int measured;    /* The colour that the sensor measured here. */
    ptrdiff_t along; /* For Menon's method, the distance to the next pixel along the edge. */
} pixel;

/* One slice with its margins. */
typedef struct frame {
    pixel *pixels;
    ptrdiff_t width, height;
} frame;

/* One step of a method at one pixel. `down` is the distance to the pixel below. */
typedef void step(pixel *p, ptrdiff_t down);

static double sample(const pixel *p)
{
    return p->colour[p->measured];
}

/* Applies a step to every pixel that lies at least `margin` inside the frame. */
static void sweep(const frame *f, int margin, step *take)
{
    for (ptrdiff_t y = margin; y < f->height - margin; y++)
        for (ptrdiff_t x = margin; x < f->width - margin; x++)
            take(&f->pixels[y * f->width + x], f->width);
}

/* ---- The linear methods --------------------------------------------------------------------- */

/* The lower right quarter of a symmetric 5x5 filter, in eighths. */
typedef double quarter[3][3];

/* The filters for green at a red or blue pixel, for the colour in the same row as a green pixel,
 * and for blue at red or red at blue. */
typedef struct filter_set {
    quarter green, same_row, opposite;
} filter_set;

static double apply(const quarter weights, const pixel *p, ptrdiff_t right, ptrdiff_t down)
{
    double sum = 0;
    for (int y = -2; y <= 2; y++)
        for (int x = -2; x <= 2; x++)
            if (weights[abs(y)][abs(x)] != 0)
                sum += weights[abs(y)][abs(x)] * sample(p + y * down + x * right);
    return sum / 8;
}

static void apply_set(const filter_set *filters, pixel *p, ptrdiff_t down)
{
    if (p->measured == GREEN) {
        p->colour[p[1].measured] = apply(filters->same_row, p, 1, down);
        p->colour[p[down].measured] = apply(filters->same_row, p, down, 1);
    } else {
        p->colour[GREEN] = apply(filters->green, p, 1, down);
        p->colour[BLUE - p->measured] = apply(filters->opposite, p, 1, down);
    }
}

static void bilinear(pixel *p, ptrdiff_t down)
{
    static const filter_set filters = {
        .green = {{0, 2}, {2}}, .same_row = {{0, 4}}, .opposite = {{0}, {0, 2}}};
    apply_set(&filters, p, down);
}

static void malvar_he_cutler(pixel *p, ptrdiff_t down)
{
    static const filter_set filters = {.green = {{4, 2, -1}, {2}, {-1}},
                                       .same_row = {{5, 4, -1}, {0, -1}, {0.5}},
                                       .opposite = {{6, 0, -1.5}, {0, 2}, {-1.5}}};
    apply_set(&filters, p, down);
}

/* ---- Menon, Andriani and Calvagno ----------------------------------------------------------- */

/* Returns the sample of a red or blue pixel, less the green that is interpolated there in one
 * direction. */
static double chrominance(const pixel *p, ptrdiff_t along)
{
    const double green = (sample(p - along) + sample(p + along)) / 2 +
                         (2 * sample(p) - sample(p - 2 * along) - sample(p + 2 * along)) / 4;
    return sample(p) - green;
}

/* Returns the sum of the chrominance's gradients in one direction over a 5x5 window. The middle
 * line has the weight 3. */
static double classifier(const pixel *p, ptrdiff_t along, ptrdiff_t across)
{
    double sum = 0;
    for (int line = -2; line <= 2; line++) {
        for (int i = line % 2 ? -1 : -2; i <= 0; i += 2) {
            const pixel *q = p + line * across + i * along;
            sum += (line ? 1 : 3) * fabs(chrominance(q, along) - chrominance(q + 2 * along, along));
        }
    }
    return sum;
}

static double difference(const pixel *p, int a, int b)
{
    return p->colour[a] - p->colour[b];
}

static double sum_beside(const pixel *p, ptrdiff_t along, int a, int b)
{
    return difference(p - along, a, b) + difference(p + along, a, b);
}

static void find_green(pixel *p, ptrdiff_t down)
{
    if (p->measured == GREEN)
        return;
    p->along = classifier(p, 1, down) <= classifier(p, down, 1) ? 1 : down;
    p->colour[GREEN] = sample(p) - chrominance(p, p->along);
}

static void fill_green_site(pixel *p, ptrdiff_t down)
{
    if (p->measured != GREEN)
        return;
    const int in_row = p[1].measured, in_column = p[down].measured;
    p->colour[in_row] = sample(p) + sum_beside(p, 1, in_row, GREEN) / 2;
    p->colour[in_column] = sample(p) + sum_beside(p, down, in_column, GREEN) / 2;
}

static void find_opposite(pixel *p, ptrdiff_t down)
{
    (void)down;
    const int own = p->measured, other = BLUE - own;
    if (own != GREEN)
        p->colour[other] = sample(p) + sum_beside(p, p->along, other, own) / 2;
}

/* Smooths the difference between a colour and the measured one, over three pixels along the
 * edge. */
static void refine(pixel *p, int colour)
{
    const int own = p->measured;
    if (own != GREEN)
        p->colour[colour] =
            sample(p) + (difference(p, colour, own) + sum_beside(p, p->along, colour, own)) / 3;
}

static void refine_green(pixel *p, ptrdiff_t down)
{
    (void)down;
    refine(p, GREEN);
}

static void refine_opposite(pixel *p, ptrdiff_t down)
{
    (void)down;
    refine(p, BLUE - p->measured);
}

static void menon(const frame *f)
{
    sweep(f, 4, find_green);
    sweep(f, 5, fill_green_site);
    sweep(f, 6, find_opposite);
    sweep(f, 6, refine_green);
    sweep(f, 7, fill_green_site);
    sweep(f, 8, refine_opposite);
}

/* ---- Slices --------------------------------------------------------------------------------- */

static void read_slice(const frame *f, const mosaic *m, const clf_array *in, int64_t z)
{
    for (ptrdiff_t i = 0; i < f->width * f->height; i++) {
        const int64_t x = i % f->width - MARGIN, y = i / f->width - MARGIN;
        pixel *p = &f->pixels[i];
        p->measured = (int)(clf_modulo(x - m->red_x, 2) + clf_modulo(y - m->red_y, 2));
        p->colour[p->measured] =
            clf_array_read(in, (clf_site){.at = {x, y, z}}, (clf_border){CLF_MIRROR});
    }
}

void demosaic_reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const mosaic *m = stage->state;
    frame f = {.width = in->extent[CLF_X] + 2 * MARGIN, .height = in->extent[CLF_Y] + 2 * MARGIN};
    f.pixels = calloc((size_t)(f.width * f.height), sizeof *f.pixels);
    if (!f.pixels) {
        clf_fail(stage, CLF_ERROR_MEMORY, "out of host memory");
        return;
    }
    double *result = out->samples;
    for (int64_t z = 0; z < in->extent[CLF_Z]; z++) {
        read_slice(&f, m, in, z);
        if (m->method == MENON)
            menon(&f);
        else
            sweep(&f, MARGIN, m->method == MHC ? malvar_he_cutler : bilinear);
        for (ptrdiff_t y = MARGIN; y < f.height - MARGIN; y++) {
            for (ptrdiff_t x = MARGIN; x < f.width - MARGIN; x++) {
                const double *colour = f.pixels[y * f.width + x].colour;
                for (int c = 0; c < COLOURS; c++)
                    *result++ = colour[c] > m->white ? m->white : colour[c];
            }
        }
    }
    free(f.pixels);
}
