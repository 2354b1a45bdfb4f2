/* Deriche's fourth-order recursive Gaussian, as two complex one-pole filters that each run in both
 * directions.
 *
 * Lines are cut into blocks so that they can be filtered in parallel. The first launch finds what
 * each block adds to the filters' states. The second carries the states along the line from block
 * to block. The third filters each block from the states that enter it.
 */
#include "separable.h"

#include <complex.h>
#include <math.h>

enum { STATE_ROWS = POLES * STATE_DIRECTIONS * STATE_PARTS, GPU_GROUP = 64 };

/* Sets the weights from which a pole's state at the ends of a line follows. The border extends the
 * line without end, and its effect on the state is a geometric series, which is summed here. */
static void solve_border(pole *section, int mode, int64_t length)
{
    const double complex step = section->step;
    const double complex across = cpow(step, (double)(length - (mode == CLF_MIRROR)));
    const double complex steady = 1 / (1 - step);
    double complex there_and_back = 1 / (1 - across * across);
    switch (mode) {
    case CLF_CONSTANT: section->border_value = (float complex)steady; break;
    case CLF_NEAREST: section->near_sample = (float complex)steady; break;
    case CLF_WRAP: section->far_state = (float complex)(1 / (1 - across)); break;
    default:
        there_and_back /= mode == CLF_MIRROR ? step : 1;
        section->near_state = (float complex)there_and_back;
        section->far_state = (float complex)(there_and_back * across);
        /* A mirror does not repeat the end samples. */
        section->near_sample = mode == CLF_MIRROR ? -section->near_state : 0;
        section->far_sample = mode == CLF_MIRROR ? -section->far_state : 0;
    }
}

/* Fills in the poles for a sigma, from Deriche's coefficients. The impulse response at the distance
 * d is the real part of the sum over the poles of gain * step^d. */
static void design(pole *poles, double sigma, int mode, int64_t length, int64_t block)
{
    const double complex decays[POLES] = {1.783 + 0.6318 * I, 1.723 + 1.997 * I};
    const double complex gains[POLES] = {1.68 + 3.735 * I, -0.6803 - 0.2598 * I};
    double total = 0;
    for (int k = 0; k < POLES; k++) {
        poles[k].step = (float complex)cexp(-decays[k] / sigma);
        /* The gains are normalized for the step as it was rounded to float, so that a flat image
         * stays flat. */
        const double complex step = poles[k].step;
        total += creal(gains[k] * (1 + step) / (1 - step));
        poles[k].block_step = (float complex)cpow(step, (double)block);
        poles[k].last_block_step = (float complex)cpow(step, (double)((length - 1) % block + 1));
        solve_border(&poles[k], mode, length);
    }
    for (int k = 0; k < POLES; k++)
        poles[k].gain = (float complex)(gains[k] / total);
}

void record_recursive(const chain *c, const column_pass *pass)
{
    clf_builder *builder = c->builder;
    const clf_box line = oriented_box(&c->passes.source, pass->way);
    clf_memory constants;
    pole *poles = clf_constants(builder, POLES * sizeof *poles, &constants);
    if (!poles)
        return;
    design(poles, pass->line->recursive_sigma, c->border.mode, line.extent[CLF_Y], c->block);

    const int64_t lanes = pass->vectorised ? builder->traits->lanes : 1;
    const int64_t group = pass->vectorised ? 1 : GPU_GROUP;
    const int64_t blocks = clf_div_up(line.extent[CLF_Y], c->block);
    const int64_t row = clf_row_samples(&c->passes.source);
    const clf_box states = {.extent = {row + lanes - 1, blocks * STATE_ROWS, line.extent[CLF_Z]}};
    const clf_view added = clf_scratch_view(builder, CLF_F32, 1, states);
    const clf_view entering = clf_scratch_view(builder, CLF_F32, 1, states);

    clf_kernel kernel = {
        .source = "recursive_states.cl",
        .function = "recursive_block_states",
        .operands =
            CLF_OPERANDS(CLF_VIEW(c->passes.source), CLF_VIEW(added), CLF_MEMORY(constants)),
        .defines = CLF_DEFINES({"CLF_LANES", lanes}, {"BLOCK", c->block},
                               {"ALONG_Z", pass->way == ALONG_Z}),
        .groups = {clf_div_up(row, group * lanes), blocks, line.extent[CLF_Z]},
        .group_size = {(int)group},
        .stores = CLF_STORES_SAMPLES,
    };
    clf_launch(builder, &kernel);
    kernel.function = "recursive_carry_states";
    kernel.operands = CLF_OPERANDS(CLF_VIEW(c->passes.source), CLF_VIEW(added), CLF_VIEW(entering),
                                   CLF_MEMORY(constants), CLF_FLOAT(c->border.value));
    kernel.groups[1] = POLES;
    clf_launch(builder, &kernel);

    const int filtered_axis = pass->way == ALONG_Z ? CLF_Z : pass->way == ALONG_Y ? CLF_Y : CLF_X;
    const int64_t skipped = pass->target.box.origin[filtered_axis] - line.origin[CLF_Y];
    launch_column_pass(c, pass, skipped % c->block,
                       (clf_kernel){
                           .source = "recursive_filter.cl",
                           .function = "recursive_down_columns",
                           .operands = CLF_OPERANDS(CLF_VIEW(entering), CLF_MEMORY(constants)),
                       });
}
