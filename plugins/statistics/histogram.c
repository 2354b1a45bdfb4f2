/* `count_samples`, the reduction that makes histograms. Its result has a row of bins for each table
 * of each population, with the tables of one population together. */
#include "statistics.h"

#include <math.h>
#include <string.h>

enum { IMAGE, RANGE, TABLES };

enum {
    MAX_BITS = 16,
    MAX_ROWS = 1 << 12,
    GROUP = 256,
    NVIDIA_GROUP = 1024,
    BANKS = 1 << BANK_BITS,
    CPU_COPIES = 4,
    CPU_CACHED_COUNTERS = 4096, /* A CPU's copies are of use only while they fit its first cache. */
    /* A stretch of this many pixels cannot overflow a counter, even with weights. */
    MAX_LENGTH = 1 << 23,
    MIN_LENGTH = 1 << 14,
    /* A stretch has at least this many pixels for each bin, so that its counts take little room. */
    PIXELS_PER_BIN = 8,
    PARTS_PER_ITEM = 8,
    MIN_ADDED_BINS = 8,
    CPU_ADDED_BINS = 1024,
    LARGE_LOCAL_BYTES = 128 << 10,
};

static const char *const scale_names[] = {"keys", "offset", "edges", "fixed"};

typedef struct counter {
    int scale;
    int64_t bins, first_shift, populations, tables; /* `tables` is for each population. */
    bool weighs, has_tables;
} counter;

clf_node add_histogram(clf_stage *stage, clf_node image, histogram_request request)
{
    const double bits = request.bits, weighs = request.weighs;
    clf_arg args[6] = {pass_on(stage, "per_channel"),
                       {.name = "scale", .text = scale_names[request.scale]},
                       {.name = "bits", .numbers = &bits},
                       {.name = "weighs", .numbers = &weighs}};
    size_t count = 4;
    if (request.range)
        args[count++] = (clf_arg){.name = "range", .image = request.range};
    if (request.tables)
        args[count++] = (clf_arg){.name = "tables", .image = request.tables};
    return clf_add_stage(stage, count_samples_filter.name, image, args, count);
}

key_range range_of(const uint32_t *words, int64_t channels, int64_t population, int64_t populations)
{
    key_range all = {UINT32_MAX, 0};
    for (int64_t i = population; i < channels; i += populations) {
        all.low = (uint32_t)clf_min(all.low, words[2 * i + WORD_LOW]);
        all.high = (uint32_t)clf_max(all.high, words[2 * i + WORD_HIGH]);
    }
    return all;
}

int fixed_power(float span)
{
    uint32_t bits;
    memcpy(&bits, &span, sizeof bits);
    return FIXED_POWER((int)(bits >> 23 & 0xff));
}

static void merge(const void *state, void *total, const void *part, size_t count)
{
    (void)state;
    uint32_t *words = total;
    for (int64_t i = 0; i < (int64_t)count; i++) {
        const uint64_t sum = count_at(total, i) + count_at(part, i);
        words[i * COUNT_WORDS] = (uint32_t)sum;
        words[i * COUNT_WORDS + 1] = (uint32_t)(sum >> 32);
    }
}

static void check_request(clf_stage *stage, const counter *c)
{
    const clf_shape *image = stage->in[IMAGE], *range = stage->in[RANGE];
    const clf_shape *tables = stage->in[TABLES];
    const bool suits_scale =
        c->scale == SCALE_KEYS ||
        (c->scale == SCALE_OFFSET ? clf_type_is_int32(image->type) : image->type == CLF_F32);
    if (!suits_scale || c->first_shift < 0)
        clf_fail(stage, CLF_ERROR_IMAGE, "the scale or the bits do not suit the image's type");
    if (range->type && (clf_volume(range->extent) > 1 || range->channels != 2 * image->channels))
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "range must be one pixel, with two words for each channel");
    if (tables->type && (clf_volume(tables->extent) != tables->extent[CLF_X] ||
                         tables->extent[CLF_X] % c->populations || tables->channels <= TABLE_ADDS))
        clf_fail(stage, CLF_ERROR_IMAGE, "tables must be a row, with as many for each population");
    if (c->populations * c->tables > MAX_ROWS)
        clf_fail(stage, CLF_ERROR_IMAGE,
                 "the image has too many channels to measure each; add per_channel=false");
}

static void configure(clf_stage *stage)
{
    counter *c = stage->state = clf_allocate(stage, 1, sizeof *c);
    if (!c)
        return;
    const clf_shape *image = stage->in[IMAGE];
    c->scale = (int)clf_number(stage, "scale");
    const int64_t bits = c->scale == SCALE_EDGES ? EDGE_BITS : (int64_t)clf_number(stage, "bits");
    const bool takes_top_bits = c->scale == SCALE_KEYS || c->scale == SCALE_FIXED;
    c->bins = INT64_C(1) << bits;
    c->first_shift = takes_top_bits ? 8 * (int64_t)clf_type_size(image->type) - bits : 0;
    c->populations = count_populations(stage, image);
    c->has_tables = stage->in[TABLES]->type != 0;
    c->weighs = !c->has_tables && clf_number(stage, "weighs") != 0;
    c->tables = c->has_tables ? stage->in[TABLES]->extent[CLF_X] / c->populations
                : c->weighs   ? WEIGHED_TABLES
                              : 1;
    check_request(stage, c);
    if (c->scale != SCALE_KEYS && !stage->in[RANGE]->type)
        clf_connect(stage, RANGE, add_summary(stage, image->node, KEEP_RANGE, ALL_AXES));
    set_small_output(stage, CLF_U32, c->bins, c->populations * c->tables, COUNT_WORDS);
    clf_set_reduction(stage, (const bool[]){true, true, true}, merge);
}

/* ---- Launches ------------------------------------------------------------------------------- */

static void add_parts(clf_builder *builder, clf_view parts, bool is_cpu)
{
    const clf_view *out = builder->out[0];
    const int64_t bins = out->box.extent[CLF_X];
    const int group = is_cpu ? 1 : group_up_to(builder->traits, GROUP, sizeof(uint64_t));
    const int64_t layers = power_of_two_from(parts.box.extent[CLF_Z] / PARTS_PER_ITEM);
    /* Few bins need many layers to keep the device busy, and many bins need none. */
    const int64_t least = clf_max(MIN_ADDED_BINS, power_of_two_from(bins / GROUP / 2));
    const int64_t width =
        clf_min(bins, is_cpu ? CPU_ADDED_BINS : clf_min(clf_max(group / layers, least), group));
    clf_launch(builder,
               &(clf_kernel){
                   .source = "counts.cl",
                   .function = "add_parts",
                   .operands = CLF_OPERANDS(CLF_VIEW(parts), CLF_VIEW(*out), CLF_INT(width),
                                            CLF_LOCAL((size_t)group * sizeof(uint64_t))),
                   .groups = {bins / width, out->box.extent[CLF_Y]},
                   .group_size = {group},
                   .operations = (double)clf_volume(parts.box.extent),
                   .stores = CLF_STORES_BITS,
               });
}

/* Records a histogram whose work-groups have `group` work-items and room for `capacity` counters.
 * `wanted_groups` of them keep the device busy. */
static void record(clf_builder *builder, int group, int64_t capacity, int64_t wanted_groups)
{
    const counter *c = builder->stage->state;
    const clf_view *in = builder->in[IMAGE], *out = builder->out[0];
    capacity = power_of_two_from(capacity + 1) / 2;
    const int64_t slice = clf_min(c->bins, capacity), rows = out->box.extent[CLF_Y];
    const int64_t room = group > 1 ? capacity : clf_min(capacity, CPU_CACHED_COUNTERS);
    const int64_t copies = clf_min(clf_max(room / slice, 1), group > 1 ? BANKS : CPU_COPIES);
    const int64_t groups = rows * (c->bins / slice), shares = in->channels / c->populations;
    /* The length comes from the whole image, so that a smaller tile needs no more scratch memory.
     */
    const int64_t all = clf_volume(builder->stage->in[IMAGE]->extent) * shares;
    const int64_t even = clf_div_up(all, clf_max(wanted_groups / groups, 1));
    const int64_t length = clf_round_up(
        clf_min(clf_max(even, clf_max(MIN_LENGTH, c->bins * PIXELS_PER_BIN)), MAX_LENGTH), GROUP);
    const int64_t pixels = clf_volume(in->box.extent) * shares, count = clf_div_up(pixels, length);
    const clf_view parts =
        count > 1 ? clf_scratch_view(builder, CLF_U32, 1, (clf_box){{0}, {c->bins, rows, count}})
                  : *out;
    /* The image stands in for the inputs that are not connected, which the kernel does not read. */
    const clf_view *range = builder->in[RANGE] ? builder->in[RANGE] : in;
    const clf_view *tables = builder->in[TABLES] ? builder->in[TABLES] : in;
    clf_launch(
        builder,
        &(clf_kernel){
            .source = "histogram.cl",
            .function = "count_stretch",
            .operands = CLF_OPERANDS(
                CLF_VIEW(*in), CLF_VIEW(*range), CLF_VIEW(*tables), CLF_VIEW(parts),
                CLF_INT(length),
                CLF_LOCAL((size_t)(slice * copies + (group > 1 ? 0 : CHUNK)) * sizeof(uint32_t))),
            .defines = CLF_DEFINES(SAMPLE_DEFINES(builder, in->type), {"SCALE", c->scale},
                                   {"BINS", c->bins}, {"SLICE", slice}, {"COPIES", copies},
                                   {"FIRST_SHIFT", c->first_shift}, {"WEIGHS", c->weighs},
                                   {"HAS_TABLES", c->has_tables}, {"STEP", c->populations},
                                   {"TOGETHER", 1}),
            .groups = {groups, count},
            .group_size = {group},
            .operations = (double)(pixels * groups),
            .stores = CLF_STORES_BITS,
        });
    if (count > 1)
        add_parts(builder, parts, group == 1);
}

static void record_for_cpu(clf_builder *builder)
{
    const clf_traits *traits = builder->traits;
    record(builder, 1, clf_cpu_local_bytes(traits) / (int64_t)sizeof(uint32_t) - CHUNK,
           2 * (int64_t)traits->compute_units);
}

static void record_for_gpu(clf_builder *builder)
{
    const clf_traits *traits = builder->traits;
    const bool is_nvidia = traits->nvidia_capability != 0;
    record(builder, group_up_to(traits, is_nvidia ? NVIDIA_GROUP : GROUP, 0),
           clf_gpu_local_bytes(traits) / (int64_t)sizeof(uint32_t),
           (is_nvidia ? 2 : 4) * (int64_t)traits->compute_units);
}

/* NVIDIA reports 48 KiB of local memory, but runs a kernel that declares more if the card has it.
 * These cards have room for half the bins of a 16-bit image, which is then read twice and not
 * eight times. If the launch should fail, the core falls back to the next variant. */
static bool has_large_local_memory(const clf_stage *stage, const clf_traits *traits)
{
    const counter *c = stage->state;
    const int capability = traits->nvidia_capability;
    return (capability == 80 || capability == 90 || capability == 100) &&
           c->bins * (int64_t)sizeof(uint32_t) > clf_gpu_local_bytes(traits);
}

static void record_with_large_local_memory(clf_builder *builder)
{
    record(builder, group_up_to(builder->traits, NVIDIA_GROUP, 0),
           LARGE_LOCAL_BYTES / sizeof(uint32_t), builder->traits->compute_units);
}

/* ---- The reference -------------------------------------------------------------------------- */

/* Returns the position of a finite sample. For floats, `e` has the edges of the range. */
static uint32_t position_of(const clf_stage *stage, key_range range, const edges *e, double value)
{
    const counter *c = stage->state;
    const float low = (float)e->at[0], span = (float)e->at[EDGE_BINS] - low;
    const float distance = (float)value - low;
    switch (c->scale) {
    case SCALE_KEYS: return key_of_value(stage, stage->in[IMAGE]->type, value);
    case SCALE_OFFSET: return key_of_value(stage, stage->in[IMAGE]->type, value) - range.low;
    case SCALE_EDGES: return (uint32_t)bin_of(e, value);
    default: return (uint32_t)fmin(fmax(ldexp(distance, fixed_power(span)), 0), UINT32_MAX);
    }
}

static void count_row(const clf_stage *stage, const clf_array *in, const uint32_t *ranges,
                      int64_t row, double *bins)
{
    const counter *c = stage->state;
    const int64_t population = row / c->tables;
    table t = {0, (uint32_t)c->first_shift, (uint32_t)(row % c->tables)};
    if (c->has_tables) {
        const double *words = in[TABLES].samples + row * in[TABLES].channels;
        t = (table){(uint32_t)words[TABLE_FIRST], (uint32_t)words[TABLE_SHIFT] % 32,
                    words[TABLE_ADDS] == ADD_NOTHING ? ADD_NOTHING : ADD_ONE};
    }
    const key_range range =
        ranges ? range_of(ranges, in->channels, population, c->populations) : (key_range){0};
    edges e;
    find_edges(stage, CLF_F32, value_of_key(stage, CLF_F32, range.low),
               value_of_key(stage, CLF_F32, range.high), &e);
    for (int64_t i = population; t.adds != ADD_NOTHING && i < clf_array_count(in);
         i += c->populations) {
        if (c->scale == SCALE_KEYS ? isnan(in->samples[i]) : !isfinite(in->samples[i]))
            continue;
        const uint32_t position = position_of(stage, range, &e, in->samples[i]);
        const int64_t bin = (position - t.first) >> t.shift;
        if (bin >= c->bins)
            continue;
        double *words = bins + bin * COUNT_WORDS;
        words[0] += t.adds == ADD_ONE ? 1 : position >> 8 * (t.adds - ADD_LOW_BYTE) & 0xff;
        words[1] += floor(words[0] / 0x1p32);
        words[0] = fmod(words[0], 0x1p32);
    }
}

static void reference(const clf_stage *stage, const clf_array *in, const clf_array *out)
{
    const uint32_t *ranges = stage->in[RANGE]->type ? words_of(stage, &in[RANGE]) : NULL;
    for (int64_t row = 0; row < out->extent[CLF_Y]; row++)
        count_row(stage, in, ranges, row, out->samples + row * out->extent[CLF_X] * COUNT_WORDS);
}

const clf_filter count_samples_filter = {
    .name = "count_samples",
    .flags = CLF_FILTER_INTERNAL,
    .summary = "Makes histograms, for `rescale` and `threshold`",
    .notes = "Each count takes two 32-bit words. NaN is never counted, and infinity only as a key.",
    .params = (const clf_param[]){{.name = "scale",
                                   .type = CLF_PARAM_CHOICE,
                                   .help = "how a sample gets its position",
                                   .fallback = "keys",
                                   .choices = "keys|offset|edges|fixed"},
                                  {.name = "bits",
                                   .type = CLF_PARAM_INT,
                                   .help = "a table has 2 to this power of bins",
                                   .fallback = "8",
                                   .min = EDGE_BITS,
                                   .max = MAX_BITS},
                                  {.name = "weighs",
                                   .type = CLF_PARAM_BOOL,
                                   .help = "also sum each of the two low bytes of the positions",
                                   .fallback = "false"},
                                  PER_CHANNEL_PARAM,
                                  {0}},
    .inputs =
        (const clf_port[]){IMAGE_PORT,
                           WORDS_PORT("range", "the image's range, if it has been found already"),
                           WORDS_PORT("tables", "the positions to count, in place of all"),
                           {0}},
    .configure = configure,
    .variants = (const clf_variant[]){{"cpu", record_for_cpu, .for_cpu = true},
                                      {"large", record_with_large_local_memory, .for_gpu = true,
                                       .can_run = has_large_local_memory},
                                      {"gpu", record_for_gpu, .for_gpu = true},
                                      {0}},
    .reference = reference,
    .examples = (const clf_example[]){{.args = "scale=edges"},
                                      {.args = "", .rank = 3},
                                      {.args = "bits=14 per_channel=false"},
                                      {.args = "scale=fixed weighs=true", .channels = 2},
                                      {.args = "bits=11"},
                                      {0}},
};
