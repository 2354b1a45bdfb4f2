/* A filter with two loops, which adds 2 * rounds to its input, or else misuses a loop. */
#include <clfilter/plugin.h>

enum { NONE, NESTED, UNENDED, UNBEGUN, EMPTY, NO_ROUNDS, REPORTS_OUTPUT, REPORTS_TWICE };

static void configure(clf_stage *stage)
{
    clf_set_window(stage, 0, (int64_t[CLF_AXES]){0}, (clf_border){0});
}

static void launch_one(clf_builder *builder, const char *function, const clf_operand *operands)
{
    clf_launch(builder, &(clf_kernel){.source = "looper.cl",
                                      .function = function,
                                      .operands = operands,
                                      .groups = {1}});
}

static clf_memory new_cell(clf_builder *builder, int value)
{
    const clf_memory cell = clf_scratch(builder, sizeof(int32_t));
    launch_one(builder, "set", CLF_OPERANDS(CLF_MEMORY(cell), CLF_INT(value)));
    return cell;
}

/* The counter's last launch comes before the first of `one`, so only the loop keeps the two from
 * sharing a buffer. */
static void add_in_loop(clf_builder *builder, clf_memory sum, int fault)
{
    const clf_memory counter = new_cell(builder, 0);
    const int64_t limit = fault == NO_ROUNDS ? 0 : (int64_t)clf_number(builder->stage, "limit");
    const clf_memory flag = clf_begin_repeat(builder, limit);
    if (fault == NESTED)
        clf_begin_repeat(builder, limit);
    if (fault == EMPTY)
        clf_end_repeat(builder);
    const clf_operand rounds = CLF_INT(clf_number(builder->stage, "rounds"));
    launch_one(builder, "count", CLF_OPERANDS(CLF_MEMORY(counter), rounds, CLF_MEMORY(flag)));
    const clf_memory one = new_cell(builder, 1);
    launch_one(builder, "add", CLF_OPERANDS(CLF_MEMORY(sum), CLF_MEMORY(one)));
}

static void note_sum(const clf_stage *stage, const void *sum)
{
    clf_note(stage, "added %d", (int)*(const int32_t *)sum);
}

static void record(clf_builder *builder)
{
    const int fault = (int)clf_number(builder->stage, "fault");
    const clf_memory sum = new_cell(builder, 0);
    if (fault == UNBEGUN)
        clf_end_repeat(builder);
    add_in_loop(builder, sum, fault);
    clf_end_repeat(builder);
    add_in_loop(builder, sum, fault);
    if (fault != UNENDED)
        clf_end_repeat(builder);
    clf_launch(builder,
               &(clf_kernel){.source = "looper.cl",
                             .function = "finish",
                             .operands = CLF_OPERANDS(CLF_VIEW(*builder->in[0]), CLF_MEMORY(sum),
                                                      CLF_VIEW(*builder->out[0]))});
    const clf_memory output = {builder->out[0]->id};
    clf_report_scratch(builder, fault == REPORTS_OUTPUT ? output : sum, note_sum);
    if (fault == REPORTS_TWICE)
        clf_report_scratch(builder, sum, note_sum);
    /* Only the report keeps this from taking the buffer of the sum. */
    new_cell(builder, -1);
}

static const clf_filter looper = {
    .name = "looper",
    .summary = "Adds 1 to its input in each round of two loops",
    .params =
        (const clf_param[]){
            {.name = "rounds", .type = CLF_PARAM_INT, .help = "of each loop", .min = 1, .max = 1e9},
            {.name = "limit", .type = CLF_PARAM_INT, .help = "on the rounds", .fallback = "100"},
            {.name = "fault",
             .type = CLF_PARAM_CHOICE,
             .help = "the mistake to make",
             .fallback = "none",
             .choices = "none|nested|unended|unbegun|empty|no_rounds|reports_output|reports_twice"},
            {0},
        },
    .configure = configure,
    .record = record,
};

CLF_PLUGIN(&looper);
