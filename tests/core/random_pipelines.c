/* Builds a random pipeline from each seed, and runs it fused and unfused, whole, in tiles and
 * in boxes, and as the C reference. All but the last must agree bit for bit.
 *
 * Usage: test-random-pipelines FIRST_SEED COUNT
 */
#include "common/compare.h"
#include "common/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STAGES = 5 };
enum { WHOLE, UNFUSED, TILED, TILED_UNFUSED, BOXES, REFERENCE, WAYS };

typedef struct draft {
    uint64_t state;
    char text[2048];
    int stages, labels;
    clf_image shape;
} draft;

static int pick(draft *d, int count)
{
    d->state = d->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((d->state >> 33) % (uint64_t)count);
}

CLF_PRINTF(2, 3) static void add(draft *d, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const size_t used = strlen(d->text);
    vsnprintf(d->text + used, sizeof d->text - used, format, args);
    va_end(args);
}

static void add_window(draft *d, const char *start, int most)
{
    static const char *const borders[] = {"mirror", "reflect", "nearest", "wrap", "constant"};
    add(d, "%s=%d", start, pick(d, most + 1));
    add(d, ",%d", pick(d, most + 1));
    add(d, ",%d", d->shape.depth > 1 ? pick(d, 2) : 0);
    add(d, " border=%s", borders[pick(d, CLF_COUNT(borders))]);
}

/* No stage enlarges a difference between its inputs, so that their roundings only add up. */
static void add_stage(draft *d)
{
    d->stages++;
    switch (pick(d, 11)) {
    case 0: add_window(d, "gaussian sigma", 3); break;
    case 1: add_window(d, "box radius", 9); break;
    case 2: add_window(d, "median radius", 1); break;
    case 3: add_window(d, "bilateral sigma=1 range=1e6 radius", 2); break;
    case 4:
        add(d, "convolve kernel=1,2,0,1/3,1,%d,2 normalize=true border=wrap", pick(d, 5));
        break;
    case 5:
        add(d, "convert scale=-0.7 offset=%d", clf_type_is_float(d->shape.type) ? 1 : 200);
        break;
    case 6: add(d, "relu"); break;
    case 7: add(d, "expr f=0.9*a+(x+y+z+channel)/2000"); break;
    case 8: add(d, "crop x=%d", pick(d, 3)); break;
    case 9: add(d, "channels pick=0,0"); break;
    default:
        d->labels++;
        add(d, "@fork%d ! ", d->labels);
        add_window(d, "box radius", 2);
        add(d, " ! expr f=max(a,b)*0.6+b*0.3 b=@fork%d", d->labels);
        d->stages++;
    }
}

static draft draw(uint64_t seed)
{
    draft d = {.state = seed * UINT64_C(0x9e3779b97f4a7c15)};
    d.shape.type = (clf_type)(CLF_U8 + pick(&d, CLF_F32));
    d.shape.channels = 1 + pick(&d, 4);
    d.shape.width = 2 * MOST_STAGES + 1 + pick(&d, 90);
    d.shape.height = 1 + pick(&d, 50);
    d.shape.depth = pick(&d, 3) ? 1 : 2 + pick(&d, 12);
    add(&d, "@in");
    for (int count = 2 + pick(&d, MOST_STAGES - 1); count > 0; count--) {
        add(&d, " ! ");
        add_stage(&d);
    }
    return d;
}

static char *pixel_at(const clf_image *image, const int64_t at[CLF_AXES])
{
    const int64_t row = (at[CLF_Z] + image->depth) % image->depth * image->height +
                        (at[CLF_Y] + image->height) % image->height;
    const int64_t pixel = row * image->width + (at[CLF_X] + image->width) % image->width;
    return (char *)image->data + (size_t)(pixel * image->channels) * clf_type_size(image->type);
}

static clf_status allocate_part(const clf_image *whole, const clf_box *box, clf_image *part,
                                clf_error *err)
{
    const clf_image like = {.type = whole->type,
                            .width = box->extent[CLF_X],
                            .height = box->extent[CLF_Y],
                            .depth = box->extent[CLF_Z],
                            .channels = whole->channels};
    return clf_image_allocate(&like, part, err);
}

static void copy_part(const clf_image *whole, const clf_box *box, const clf_image *part,
                      bool inward)
{
    for (int64_t i = 0; i < clf_volume(box->extent); i++) {
        const int64_t x = i % part->width, y = i / part->width % part->height;
        const int64_t z = i / part->width / part->height, *corner = box->origin;
        char *near = pixel_at(part, (int64_t[]){x, y, z});
        char *far = pixel_at(whole, (int64_t[]){corner[0] + x, corner[1] + y, corner[2] + z});
        memcpy(inward ? near : far, inward ? far : near,
               (size_t)part->channels * clf_type_size(part->type));
    }
}

static clf_status run_box(clf_plan *plan, const clf_box *box, const clf_image *in,
                          const clf_image *result, clf_error *err)
{
    clf_box needed;
    clf_image from = {0}, to = {0};
    CLF_TRY(clf_plan_dependency(plan, 0, box, 0, &needed, err));
    clf_status status = allocate_part(in, &needed, &from, err);
    if (!status)
        status = allocate_part(result, box, &to, err);
    if (!status) {
        copy_part(in, &needed, &from, true);
        status = clf_plan_run_box(plan, box, (const clf_image *[]){&from}, 1, &to, NULL, err);
    }
    if (!status)
        copy_part(result, box, &to, false);
    clf_image_free(&from);
    clf_image_free(&to);
    return status;
}

/* Cuts each axis at one place, which may be its end. */
static clf_status run_boxes(clf_plan *plan, draft *d, const clf_image *in, const clf_image *result,
                            clf_error *err)
{
    const int64_t extent[] = {result->width, result->height, result->depth};
    int64_t cut[CLF_AXES];
    clf_plan_alignment(plan, 0, cut);
    for (int axis = 0; axis < CLF_AXES; axis++)
        cut[axis] *= pick(d, (int)(extent[axis] / cut[axis]) + 1);
    for (int sides = 0; sides < 1 << CLF_AXES; sides++) {
        clf_box box;
        for (int axis = 0; axis < CLF_AXES; axis++) {
            const bool is_far = sides >> axis & 1;
            box.origin[axis] = is_far ? cut[axis] : 0;
            box.extent[axis] = is_far ? extent[axis] - cut[axis] : cut[axis];
        }
        if (clf_volume(box.extent))
            CLF_TRY(run_box(plan, &box, in, result, err));
    }
    return CLF_OK;
}

static clf_status run_way(clf_context *ctx, draft *d, const clf_image *in, int way,
                          clf_image *result, clf_error *err)
{
    const bool is_tiled = way == TILED || way == TILED_UNFUSED || (way == BOXES && pick(d, 2));
    const clf_plan_options options = {.tile = is_tiled ? 5 + pick(d, 30) : 0,
                                      .unfused = way == UNFUSED || way == TILED_UNFUSED,
                                      .reference = way == REFERENCE,
                                      .poison = true,
                                      .phase = way == BOXES};
    clf_plan *plan;
    CLF_TRY(plan_text(ctx, d->text, &in, 1, &options, &plan, err));
    clf_status status = clf_image_allocate(clf_plan_output(plan, 0), result, err);
    if (!status)
        status = way == BOXES
                     ? run_boxes(plan, d, in, result, err)
                     : clf_plan_run(plan, &in, 1, (const clf_image *[]){result}, 1, NULL, err);
    clf_plan_destroy(&plan);
    return status;
}

/* Each stage may round to the other side than its reference does. */
static allowance allowed_by_rounding(const draft *d, const clf_image *in)
{
    const double largest = clf_type_is_float(in->type) ? 1 : largest_magnitude(in);
    const double step = in->type == CLF_F32 ? 0 : in->type == CLF_F16 ? 0x1p-10 : 1;
    return (allowance){d->stages * (step + FLOAT_TOLERANCE * largest)};
}

static clf_status check_seed(clf_context *ctx, draft *d, clf_image *in, clf_image results[WAYS],
                             clf_error *err)
{
    static const char *const names[] = {"whole",    "unfused",      "tiled", "tiled and unfused",
                                        "in boxes", "the reference"};
    CLF_TRY(noise_image(&d->shape, d->state, in, err));
    for (int way = 0; way < WAYS; way++) {
        CLF_TRY(run_way(ctx, d, in, way, &results[way], err));
        CLF_TRY(compare(&results[WHOLE], &results[way], NULL,
                        way == REFERENCE ? allowed_by_rounding(d, in) : (allowance){0}, names[way],
                        err));
    }
    return CLF_OK;
}

int main(int argc, char **argv)
{
    clf_context *ctx;
    if (argc != 3 || clf_context_create(NULL, &ctx, NULL))
        return EXIT_FAILURE;
    const uint64_t first = strtoull(argv[1], NULL, 10), count = strtoull(argv[2], NULL, 10);
    int failures = 0;
    for (uint64_t seed = first; seed < first + count; seed++) {
        draft d = draw(seed);
        clf_image in = {0}, results[WAYS] = {0};
        clf_error err;
        const clf_status status = check_seed(ctx, &d, &in, results, &err);
        printf("%s seed %llu, %s: %s\n", status ? err.message : "ok", (unsigned long long)seed,
               clf_type_name(d.shape.type), d.text);
        failures += status != CLF_OK;
        clf_image_free(&in);
        for (int way = 0; way < WAYS; way++)
            clf_image_free(&results[way]);
    }
    clf_context_destroy(&ctx);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
