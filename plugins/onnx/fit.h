/* Fits a model to an image: finds the layout of its input and its grid, and makes its network for
 * a size on that grid. */
#ifndef ONNX_FIT_H
#define ONNX_FIT_H

#include "import/graph.h"

/* What holds of a model for images of any size. */
typedef struct survey {
    char layout[MAX_RANK + 1];
    int64_t channels;
    int64_t declared[CLF_AXES]; /* The model names these sizes, or 0 where it leaves them free. */
    int64_t grid[CLF_AXES];
    imported_graph sample; /* This is the graph for the declared size, or else for a large one. */
} survey;

/* The filters that take a model have these parameters, which read_inputs and survey_model read. */
// clang-format off
#define MODEL_PARAMS                                                                               \
    {.name = "model", .type = CLF_PARAM_TEXT, .help = "an ONNX file or a bioimage.io package"},    \
    {.name = "layout", .type = CLF_PARAM_TEXT, .optional = true,                                   \
     .help = "the dimensions of the model's input, such as byxc, if they are not found right"},    \
    {.name = "input2", .type = CLF_PARAM_FLOAT_LIST, .optional = true,                             \
     .help = "the model's second input, such as a noise level"},                                   \
    {.name = "input3", .type = CLF_PARAM_FLOAT_LIST, .optional = true, .help = "its third input"}
// clang-format on

/* These are their input ports. */
extern const clf_port model_ports[];

/* Gives what the stage's ports and parameters say of a model's inputs. */
void read_inputs(const clf_stage *stage, given_input inputs[MAX_MODEL_INPUTS]);

/* Surveys a model. The inputs only help where the model leaves its channels or its layout open, and
 * the first may have no channels if there is no image. `layout` may be empty. Returns false after
 * failing the stage. */
bool survey_model(const clf_stage *stage, const onnx_model *model, const char *layout,
                  const given_input *inputs, survey *found);

/* Returns the fused network for these inputs, or NULL after failing the stage. Its result has the
 * channels of the listed outputs, one after another, which must have equal sizes. */
const network *fit_model(const clf_stage *stage, const onnx_model *model, const survey *known,
                         const given_input *inputs, const int *outputs, int output_count);

#endif
