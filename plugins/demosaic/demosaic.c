/* The descriptor of `demosaic`, and its `configure`, which finds the Bayer pattern, the white level
 * and the sensor's corrections. */
#include "demosaic.h"

#include <math.h>
#include <string.h>

enum { BILINEAR_HALO = 1 };

/* Returns the index of red among the top-left 2x2 pixels, in row order. A pattern that the user
 * gave comes first, then one in the metadata, and then the default. */
static int find_red(const clf_stage *stage)
{
    static const char *const by_red[] = {"rggb", "grbg", "gbrg", "bggr"};
    const clf_value *param = clf_param_value(stage, "pattern");
    const char *known = clf_input_metadata(stage, 0, CLF_BAYER_PATTERN, NULL);
    const char *pattern = known && param->is_default ? known : param->text;
    for (int red = 0; red < (int)CLF_COUNT(by_red); red++)
        if (strcmp(pattern, by_red[red]) == 0)
            return red;
    clf_fail(stage, CLF_ERROR_IMAGE,
             "the image's pattern, '%.16s', is unknown; give pattern=", pattern);
    return 0;
}

/* Corrects each site before it is mixed with its neighbours. The corrected samples are floats, so
 * the result is still rounded only once. */
static void correct_sites(clf_stage *stage, int red)
{
    clf_output_metadata(stage, 0, CLF_MOSAIC_MAPS, NULL, 0);
    levels known;
    if (clf_number(stage, "correct") == 0 || !clf_input_metadata(stage, 0, CLF_MOSAIC_MAPS, NULL) ||
        !read_entry(stage, CLF_BLACK_LEVEL, known.black, COLOURS) ||
        !read_entry(stage, CLF_WHITE_LEVEL, &known.white, 1))
        return;
    apply_maps(stage, CLF_MOSAIC_MAPS, &known, red);
}

static void configure(clf_stage *stage)
{
    static const int64_t halos[] = {
        [MHC] = MHC_HALO, [BILINEAR] = BILINEAR_HALO, [MENON] = MENON_HALO};
    mosaic *m = stage->state = clf_allocate(stage, 1, sizeof *m);
    if (!m)
        return;
    const clf_type type = stage->in[0]->type;
    const int red = find_red(stage);
    *m = (mosaic){(method)clf_number(stage, "method"), red % 2, red / 2, largest_sample(type)};

    const clf_value *white = clf_param_value(stage, "white");
    if (white->given) {
        m->white = fmin(m->white, clf_type_is_float(type) ? white->number : floor(white->number));
        clf_output_metadata(stage, 0, CLF_WHITE_LEVEL, &m->white, sizeof m->white);
    }
    clf_output_metadata(stage, 0, CLF_BAYER_PATTERN, NULL, 0);
    /* The profile of a grey file does not describe colours. */
    clf_output_metadata(stage, 0, CLF_ICC_PROFILE, NULL, 0);
    stage->out[0]->channels = COLOURS;
    correct_sites(stage, red);

    /* The bilinear method runs in the kernels of MHC, whose loads are aligned only if the halo
     * along x is even. */
    const int64_t halo = halos[m->method];
    clf_set_window(stage, 0, (int64_t[CLF_AXES]){clf_round_up(halo, 2), halo},
                   (clf_border){CLF_MIRROR});
    /* Every tile then starts with the same pattern as the whole image. */
    stage->alignment[CLF_X] = stage->alignment[CLF_Y] = 2;
}

static const clf_param params[] = {
    {.name = "pattern",
     .type = CLF_PARAM_CHOICE,
     .help = "the colours of the top-left 2x2 pixels, by rows; the image's metadata overrides the "
             "default",
     .fallback = "rggb",
     .choices = "rggb|bggr|grbg|gbrg"},
    {.name = "method",
     .type = CLF_PARAM_CHOICE,
     .help = "mhc is Malvar-He-Cutler; menon is the best, and slower",
     .fallback = "mhc",
     .choices = "mhc|bilinear|menon"},
    {.name = "white",
     .type = CLF_PARAM_FLOAT,
     .help = "the level at which results saturate, such as 4095 for 12 bits",
     .optional = true,
     .max = 1e30},
    {.name = "correct",
     .type = CLF_PARAM_BOOL,
     .help = "first apply a raw file's gain maps, and even out its black levels",
     .fallback = "true"},
    {0},
};

static const clf_variant variants[] = {
    {.name = "gpu", .record = record_gpu, .for_gpu = true, .can_run = gpu_can_run},
    {.name = "cpu", .record = record_cpu, .for_cpu = true, .can_run = cpu_can_run},
    {0},
};

static const clf_tunable tunables[] = {
    {.name = "rows", .help = "rows of one GPU work-item", .candidates = {2, 4, 6, 8, 12, 16}},
    {.name = "group", .help = "work-items in a GPU group", .candidates = {32, 64, 128, 256}},
    {.name = "menon_rows", .help = "rows of a GPU tile of menon", .candidates = {16, 24, 32, 48}},
    {0},
};

static const clf_filter demosaic_filter = {
    .name = "demosaic",
    .summary = "Turns a Bayer mosaic into RGB",
    .notes = "Borders are mirrored, and slices are independent. Integers saturate, and floats are "
             "clipped only by `white`. NaN and infinity spread by up to 1 pixel with bilinear, 2 "
             "with mhc and 8 with menon.",
    .params = params,
    .inputs = (const clf_port[]){{.name = "in", .help = "the mosaic", .max_channels = 1}, {0}},
    .configure = configure,
    .variants = variants,
    .tunables = tunables,
    .reference = demosaic_reference,
    .examples =
        (const clf_example[]){
            {.args = "pattern=bggr method=bilinear", .channels = 1},
            {.args = "pattern=grbg white=60000", .channels = 1},
            {.args = "pattern=gbrg method=menon", .channels = 1},
            {0},
        },
};

CLF_PLUGIN(&demosaic_filter, &develop_filter, &correct_filter);
