/* Builds a random pipeline from each seed, and runs it in several ways: fused and unfused, whole,
 * in tiles, under a small budget, streamed, in boxes, and as the C reference. The results must
 * agree bit for bit, except that the reference may round differently. One line is printed for each
 * seed, starting with "ok" if it passed.
 *
 * Usage: test-random-pipelines FIRST_SEED COUNT, with tests/support/plugins in the plugin path.
 */
#include "common/compare.h"
#include "common/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STAGES = 5 };
enum { WHOLE, UNFUSED, TILED, TILED_UNFUSED, CRAMPED, STREAMED, BOXES, REFERENCE, WAYS };

/* A random pipeline and the shape of its input, with the state of the generator that made them. */
typedef struct random_case {
    uint64_t state;
    char text[2048];
    int stages, labels;
    bool may_be_narrow; /* The last image may be too narrow to crop. */
    clf_image shape;
} random_case;

/* Returns a random number from 0 to count - 1, by a linear congruential generator. */
static int pick(random_case *c, int count)
{
    c->state = c->state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((c->state >> 33) % (uint64_t)count);
}

CLF_PRINTF(2, 3) static void append(random_case *c, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const size_t used = strlen(c->text);
    vsnprintf(c->text + used, sizeof c->text - used, format, args);
    va_end(args);
}

/* Appends `start` with a size of up to `most` for each axis, and a border. */
static void add_window(random_case *c, const char *start, int most)
{
    static const char *const borders[] = {"mirror", "reflect", "nearest", "wrap", "constant"};
    append(c, "%s=%d", start, pick(c, most + 1));
    append(c, ",%d", pick(c, most + 1));
    append(c, ",%d", c->shape.depth > 1 ? pick(c, 2) : 0);
    append(c, " border=%s", borders[pick(c, CLF_COUNT(borders))]);
}

/* Appends a stage that flips or transposes, or one that warps. */
static void add_turn(random_case *c)
{
    const int rank = c->shape.depth > 1 ? 3 : 2, first = pick(c, rank), way = 1 + pick(c, rank - 1);
    if (!pick(c, 3)) {
        append(c, "shear");
        return;
    }
    for (int axis = 0; axis < CLF_AXES; axis++) {
        const int source = axis < rank ? (first + axis * way) % rank : axis;
        append(c, "%s%d",
               axis ? "," : "reorient axes=", axis < rank && pick(c, 2) ? -1 - source : 1 + source);
    }
    c->may_be_narrow = true;
}

/* Appends a projection. Mostly it is then spread over the image that it was made from. */
static void add_reduction(random_case *c)
{
    static const char *const axes[] = {"x", "y", "z", "xy", "yz", "xyz"};
    const char *along = axes[pick(c, CLF_COUNT(axes))];
    if (!pick(c, 3)) {
        append(c, "brightest along=%s", along);
        c->may_be_narrow = true;
        return;
    }
    const int label = ++c->labels;
    append(c, "@fork%d ! brightest along=%s ! @top%d ; @fork%d ! expr f=a*0.5+b*0.4 b=@top%d",
           label, along, label, label, label);
}

/* Appends a random stage. None of them amplifies an error in its input, so the rounding errors of a
 * pipeline only add up. */
static void add_stage(random_case *c)
{
    c->stages++;
    switch (pick(c, 16)) {
    case 0: add_window(c, "gaussian sigma", 3); break;
    case 1: add_window(c, "box radius", 9); break;
    case 2: add_window(c, "median radius", 1); break;
    case 3: add_window(c, "bilateral sigma=1 range=1e6 radius", 2); break;
    case 4:
        append(c, "convolve kernel=1,2,0,1/3,1,%d,2 normalize=true border=wrap", pick(c, 5));
        break;
    case 5:
        append(c, "convert scale=-0.7 offset=%d", clf_type_is_float(c->shape.type) ? 1 : 200);
        break;
    case 6: append(c, "relu"); break;
    case 7: append(c, "expr f=0.9*a+(x+y+z+channel)/2000"); break;
    case 8: append(c, "crop x=%d", c->may_be_narrow ? 0 : pick(c, 3)); break;
    case 9: append(c, "channels pick=0,0"); break;
    case 10:
    case 11:
    case 12: add_turn(c); break;
    case 13:
    case 14: add_reduction(c); break;
    default:
        c->labels++;
        append(c, "@fork%d ! ", c->labels);
        add_window(c, "box radius", 2);
        append(c, " ! expr f=max(a,b)*0.6+b*0.3 b=@fork%d", c->labels);
        c->stages++;
    }
}

static random_case make_case(uint64_t seed)
{
    random_case c = {.state = seed * UINT64_C(0x9e3779b97f4a7c15)};
    c.shape.type = (clf_type)(CLF_U8 + pick(&c, CLF_F32));
    c.shape.channels = 1 + pick(&c, 4);
    c.shape.width = 2 * MOST_STAGES + 1 + pick(&c, 90);
    c.shape.height = 1 + pick(&c, 50);
    c.shape.depth = pick(&c, 3) ? 1 : 2 + pick(&c, 12);
    append(&c, "@in");
    for (int count = 2 + pick(&c, MOST_STAGES - 1); count > 0; count--) {
        append(&c, " ! ");
        add_stage(&c);
    }
    return c;
}

/* Coordinates outside the image wrap around, as those of clf_plan_dependency's boxes may. */
static char *pixel_at(const clf_image *image, const int64_t at[CLF_AXES])
{
    const int64_t row = (at[CLF_Z] + image->depth) % image->depth * image->height +
                        (at[CLF_Y] + image->height) % image->height;
    const int64_t pixel = row * image->width + (at[CLF_X] + image->width) % image->width;
    return (char *)image->data + (size_t)(pixel * image->channels) * clf_type_size(image->type);
}

static clf_image describe_part(const clf_image *whole, const clf_box *box, void *samples)
{
    return (clf_image){.data = samples,
                       .type = whole->type,
                       .width = box->extent[CLF_X],
                       .height = box->extent[CLF_Y],
                       .depth = box->extent[CLF_Z],
                       .channels = whole->channels};
}

static clf_status allocate_part(const clf_image *whole, const clf_box *box, clf_image *part,
                                clf_error *err)
{
    const clf_image like = describe_part(whole, box, NULL);
    return clf_image_allocate(&like, part, err);
}

/* Copies `box` of `whole` into `part` if `inward` is true, and the other way if it is false. */
static void copy_part(const clf_image *whole, const clf_box *box, const clf_image *part,
                      bool inward)
{
    for (int64_t i = 0; i < clf_volume(box->extent); i++) {
        const int64_t x = i % part->width, y = i / part->width % part->height;
        const int64_t z = i / part->width / part->height, *corner = box->origin;
        char *in_part = pixel_at(part, (int64_t[]){x, y, z});
        char *in_whole = pixel_at(whole, (int64_t[]){corner[0] + x, corner[1] + y, corner[2] + z});
        memcpy(inward ? in_part : in_whole, inward ? in_whole : in_part,
               (size_t)part->channels * clf_type_size(part->type));
    }
}

/* Computes one box of `result` from a copy of only the input samples that the plan asks for. */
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

/* Computes `result` in up to eight boxes, by cutting each axis at one random place. */
static clf_status run_boxes(clf_plan *plan, random_case *c, const clf_image *in,
                            const clf_image *result, clf_error *err)
{
    const int64_t extent[] = {result->width, result->height, result->depth};
    int64_t cut[CLF_AXES];
    clf_plan_alignment(plan, 0, cut);
    for (int axis = 0; axis < CLF_AXES; axis++)
        cut[axis] *= pick(c, (int)(extent[axis] / cut[axis]) + 1);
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

typedef struct counted_input {
    const clf_image *image;
    int64_t pixels_read;
} counted_input;

static clf_status read_part(void *user, const clf_box *box, void *samples, clf_error *err)
{
    (void)err;
    counted_input *input = user;
    const clf_image part = describe_part(input->image, box, samples);
    copy_part(input->image, box, &part, true);
    input->pixels_read += clf_volume(box->extent);
    return CLF_OK;
}

static clf_status write_part(void *whole, const clf_box *box, void *samples, clf_error *err)
{
    (void)err;
    const clf_image part = describe_part(whole, box, samples);
    copy_part(whole, box, &part, false);
    return CLF_OK;
}

/* Also checks that no pass reads a slice twice, unless a wrapped border needs it at both ends. */
static clf_status run_streamed(clf_plan *plan, const random_case *c, const clf_image *in,
                               clf_image result, clf_error *err)
{
    counted_input input = {in};
    clf_image from = *in, to = result;
    from.data = to.data = NULL;
    from.region = read_part;
    from.region_user = &input;
    to.region = write_part;
    to.region_user = &result;
    CLF_TRY(clf_plan_run(plan, (const clf_image *[]){&from}, 1, (const clf_image *[]){&to}, 1, NULL,
                         err));
    for (const char *at = clf_plan_explain(plan); (at = strstr(at, "\npass ")); at++)
        input.pixels_read -= in->width * in->height * in->depth;
    if (input.pixels_read > 0 && !strstr(c->text, "wrap"))
        return CLF_FAIL(err, CLF_ERROR_FILE, "the input is read too often");
    return CLF_OK;
}

/* Plans under a random budget, which is raised until some tiling meets it. */
static clf_status plan_way(clf_context *ctx, random_case *c, const clf_image *in, int way,
                           clf_plan **plan, clf_error *err)
{
    const bool may_be_tiled = way == BOXES || way == STREAMED;
    const bool is_tiled = way == TILED || way == TILED_UNFUSED || (may_be_tiled && pick(c, 2));
    const uint64_t some_bytes = 1 + clf_image_bytes(in) * (uint64_t)(1 + pick(c, 12)) / 4;
    clf_plan_options options = {.tile = is_tiled ? 5 + pick(c, 30) : 0,
                                .memory = way == CRAMPED ? some_bytes : 0,
                                .host_memory = way == STREAMED ? some_bytes : 0,
                                .unfused = way == UNFUSED || way == TILED_UNFUSED,
                                .reference = way == REFERENCE,
                                .poison = true,
                                .phase = way == BOXES};
    clf_status status;
    while ((status = plan_text(ctx, c->text, &in, 1, &options, plan, err)) == CLF_ERROR_MEMORY &&
           options.memory && options.memory < UINT32_MAX)
        options.memory *= 2;
    if (!status && options.memory && clf_plan_statistics(*plan)->memory > options.memory)
        status = CLF_FAIL(err, CLF_ERROR_MEMORY, "the plan exceeds its budget");
    /* Boxes are tried only where the first phase is the whole pipeline. */
    if (!status && clf_plan_statistics(*plan)->phases > 1) {
        clf_plan_destroy(plan);
        return plan_way(ctx, c, in, TILED, plan, err);
    }
    return status;
}

static clf_status run_way(clf_context *ctx, random_case *c, const clf_image *in, int way,
                          clf_image *result, clf_error *err)
{
    clf_plan *plan = NULL;
    clf_status status = plan_way(ctx, c, in, way, &plan, err);
    if (!status)
        status = clf_image_allocate(clf_plan_output(plan, 0), result, err);
    if (!status && clf_plan_statistics(plan)->phases)
        status = run_boxes(plan, c, in, result, err);
    else if (!status && way == STREAMED)
        status = run_streamed(plan, c, in, *result, err);
    else if (!status)
        status = clf_plan_run(plan, &in, 1, (const clf_image *[]){result}, 1, NULL, err);
    clf_plan_destroy(&plan);
    return status;
}

/* Allows one step of the sample type for each stage, since a kernel may round up where its
 * reference rounds down. */
static allowance allowed_by_rounding(const random_case *c, const clf_image *in)
{
    const double largest = clf_type_is_float(in->type) ? 1 : largest_magnitude(in);
    const double step = in->type == CLF_F32 ? 0 : in->type == CLF_F16 ? 0x1p-10 : 1;
    return (allowance){c->stages * (step + FLOAT_TOLERANCE * largest)};
}

static clf_status check_seed(clf_context *ctx, random_case *c, clf_image *in,
                             clf_image results[WAYS], clf_error *err)
{
    static const char *const names[] = {
        "whole",    "unfused",  "tiled",        "tiled and unfused", "under a small budget",
        "streamed", "in boxes", "the reference"};
    CLF_TRY(noise_image(&c->shape, c->state, in, err));
    for (int way = 0; way < WAYS; way++) {
        CLF_TRY(run_way(ctx, c, in, way, &results[way], err));
        CLF_TRY(compare(&results[WHOLE], &results[way], NULL,
                        way == REFERENCE ? allowed_by_rounding(c, in) : (allowance){0}, names[way],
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
        random_case c = make_case(seed);
        clf_image in = {0}, results[WAYS] = {0};
        clf_error err;
        const clf_status status = check_seed(ctx, &c, &in, results, &err);
        printf("%s seed %llu, %s: %s\n", status ? err.message : "ok", (unsigned long long)seed,
               clf_type_name(c.shape.type), c.text);
        failures += status != CLF_OK;
        clf_image_free(&in);
        for (int way = 0; way < WAYS; way++)
            clf_image_free(&results[way]);
    }
    clf_context_destroy(&ctx);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
