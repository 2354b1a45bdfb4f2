/* `sum_to_beauty`, which rescales denoised light passes so that they add up to the denoised beauty.
 *
 * A beauty is the sum of its terms and of a rest, such as emission or a pass that is not denoised.
 * The rest is whatever the noisy terms lack of the noisy beauty, so it needs no name and no layer.
 * In each sample, all denoised terms get one factor, with which they and that same rest give the
 * denoised beauty. sums.cl has the kernels, and this file their launches and their C references.
 */
#include "denoise.h"

#include <float.h>
#include <math.h>

/* ---- Finding the terms -------------------------------------------------------------------- */

static bool is_chosen(choice_list chosen, const clf_layer *layer)
{
    for (size_t i = 0; i < chosen.count; i++)
        if (chosen.at[i].layers[COLOR].first == layer->first)
            return true;
    return false;
}

/* Adds a term after the last that has the same beauty, or else at the end. */
static void add_term(denoiser *d, term added)
{
    size_t place = d->term_count;
    while (place > 0 && d->terms[place - 1].beauty != added.beauty)
        place--;
    place = place ? place : d->term_count;
    for (size_t i = d->term_count++; i > place; i--)
        d->terms[i] = d->terms[i - 1];
    d->terms[place] = added;
}

void find_terms(const clf_stage *stage, choice_list chosen, denoiser *d)
{
    d->terms = clf_allocate(stage, chosen.count, sizeof *d->terms);
    for (size_t i = 0; d->terms && i < chosen.count; i++) {
        const clf_layer *pass = &chosen.at[i].layers[COLOR];
        clf_layer beauty, tint;
        if (!is_part_of_beauty(stage, pass)) {
            if (!is_beauty(pass->name))
                clf_note(stage, "'%s' is no part of a beauty, and is not rescaled", pass->name);
        } else if (find_beauty(stage, pass, &beauty) && beauty.count == COMPONENTS &&
                   is_chosen(chosen, &beauty)) {
            const bool is_tinted = find_tint(stage, pass, &tint);
            add_term(d, (term){beauty.first, pass->first, is_tinted ? tint.first : -1});
        } else {
            clf_fail(stage, CLF_ERROR_USAGE,
                     "sum_to_beauty=true needs the beauty of '%s' among the layers in color",
                     pass->name);
        }
    }
    if (!d->term_count)
        clf_fail(stage, CLF_ERROR_USAGE,
                 "sum_to_beauty=true needs light passes among the layers in color, as in "
                 "color='Combined,Diff*,Gloss*'");
}

/* Returns how many terms from `first` on have the same beauty. */
static int terms_of_beauty(const denoiser *d, size_t first)
{
    size_t end = first;
    while (end < d->term_count && d->terms[end].beauty == d->terms[first].beauty)
        end++;
    return (int)(end - first);
}

/* ---- Launches ----------------------------------------------------------------------------- */

static clf_memory term_table(clf_builder *builder, const term *terms, size_t count)
{
    clf_memory table;
    int32_t *entry = clf_constants(builder, count * TERM_FIELDS * sizeof *entry, &table);
    for (size_t i = 0; entry && i < count; i++, entry += TERM_FIELDS) {
        entry[TERM_BEAUTY] = (int32_t)terms[i].beauty;
        entry[TERM_PASS] = (int32_t)terms[i].pass;
        entry[TERM_TINT] = (int32_t)terms[i].tint;
    }
    return table;
}

static void launch_on_terms(clf_builder *builder, const denoiser *d, const char *function)
{
    const clf_shape *image = builder->stage->in[COLOR];
    const clf_view *out = builder->out[0];
    const clf_memory table = term_table(builder, d->terms, d->term_count);
    clf_kernel kernel = pixel_launch(builder, "sums.cl", function, &out->box);
    kernel.operands = CLF_OPERANDS(CLF_VIEW(*builder->in[COLOR]), CLF_INT(image->extent[CLF_X]),
                                   CLF_INT(image->extent[CLF_Y]), CLF_MEMORY(table),
                                   CLF_INT(d->term_count), CLF_VIEW(*out));
    kernel.defines = CLF_DEFINES({"REPAIRS", false});
    kernel.stores = CLF_STORES_BITS;
    clf_launch(builder, &kernel);
}

void record_sums(clf_builder *builder, const denoiser *d)
{
    launch_on_terms(builder, d, "rescale_passes");
}

void record_sum_survey(clf_builder *builder, const denoiser *d)
{
    launch_on_terms(builder, d, "survey_sums");
}

/* ---- References --------------------------------------------------------------------------- */

static double tint_of(const term *t, const double *pixel, int component)
{
    return t->tint < 0 ? 1 : pixel[t->tint + component];
}

/* Returns what the noisy terms lack of the noisy beauty, or 0 if any of them is not finite. */
static double rest_of(const term *terms, int count, const double *pixel, int component)
{
    double rest = pixel[terms->beauty + component];
    for (const term *t = terms; t < terms + count; t++)
        rest -= tint_of(t, pixel, component) * pixel[t->pass + component];
    return fabs(rest) <= FLT_MAX ? rest : 0;
}

/* A colour pass is read from the output if it has been denoised too. */
static double final_tint(const term *t, const double *in, const double *out, int64_t out_channels,
                         int component)
{
    const double tint = tint_of(t, t->tint < out_channels ? out : in, component);
    return isfinite(tint) ? tint : 0;
}

static void rescale_sample(const term *terms, int count, const double *in, double *out,
                           int64_t out_channels, double largest, int component)
{
    double wanted = out[terms->beauty + component] - rest_of(terms, count, in, component);
    double sum = 0, scalable = 0;
    for (const term *t = terms; t < terms + count; t++) {
        const double tint = final_tint(t, in, out, out_channels, component);
        const double light = tint * out[t->pass + component];
        sum += tint >= DARKEST_TINT ? light : 0;
        wanted -= tint >= DARKEST_TINT ? 0 : light;
        scalable += tint >= DARKEST_TINT;
    }
    for (const term *t = terms; t < terms + count; t++) {
        const double tint = final_tint(t, in, out, out_channels, component);
        double *pass = &out[t->pass + component];
        if (tint >= DARKEST_TINT)
            *pass =
                fmin(fmax(wanted, 0) * (sum > DARKEST_SUM ? *pass / sum : 1 / (scalable * tint)),
                     largest);
    }
}

void reference_sums(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const denoiser *d = stage->state;
    const double largest = stage->out[0]->type == CLF_F16 ? LARGEST_HALF : FLT_MAX;
    for (size_t first = 0; first < d->term_count; first += (size_t)terms_of_beauty(d, first))
        for (int64_t pixel = 0; pixel < clf_volume(out->extent); pixel++)
            for (int i = 0; i < COMPONENTS; i++)
                rescale_sample(&d->terms[first], terms_of_beauty(d, first),
                               in->samples + pixel * in->channels,
                               out->samples + pixel * out->channels, out->channels, largest, i);
}

void survey_sums(const denoiser *d, const double *pixel, double *counts)
{
    bool has_excess = false, has_rest = false;
    for (size_t first = 0; first < d->term_count; first += (size_t)terms_of_beauty(d, first)) {
        const term *terms = &d->terms[first];
        double rest = 0, beauty = 0;
        for (int i = 0; i < COMPONENTS; i++) {
            rest += rest_of(terms, terms_of_beauty(d, first), pixel, i);
            beauty += fabs(pixel[terms->beauty + i]);
        }
        has_excess |= -rest > SUM_TOLERANCE * beauty + SUM_FLOOR;
        has_rest |= rest > SUM_TOLERANCE * beauty + SUM_FLOOR;
    }
    counts[EXCESS_COUNT] += has_excess;
    counts[REST_COUNT] += has_rest;
}
