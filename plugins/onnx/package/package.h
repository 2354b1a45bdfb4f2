/* A bioimage.io package: a model, and a description of its axes and of the steps before and after
 * it. Formats 0.4 and 0.5 both become the structs here.
 *
 *   package.c      loads a model or a package
 *   source.c       finds a package's files, in a folder or a zip
 *   document.c     parses YAML within limits
 *   description.c  reads the tensors and the weights from that, and read_steps.c the steps
 *   stages.h       lists the files that turn a package into stages
 */
#ifndef ONNX_PACKAGE_H
#define ONNX_PACKAGE_H

#include "../file/names.h"
#include "../import/graph.h"

enum { MAX_PACKAGE_STEPS = 32, MAX_LISTED_CHANNELS = 64, OWN_SAMPLES = -1, UNREAD_AXIS = '?' };

typedef enum processing_kind {
    BINARIZE,
    CLIP,
    ENSURE_DTYPE,
    FIXED_ZERO_MEAN_UNIT_VARIANCE,
    SCALE_LINEAR,
    SCALE_MEAN_VARIANCE,
    SCALE_RANGE,
    SIGMOID,
    SOFTMAX,
    ZERO_MEAN_UNIT_VARIANCE,
} processing_kind;

/* One number for all channels, or one for each. */
typedef struct channel_numbers {
    int count;
    float at[MAX_LISTED_CHANNELS];
} channel_numbers;

/* A type that samples can be cast to. Only an integer type has a range. */
typedef struct sample_type {
    const char *name;
    double min, max;
    bool is_bool;
} sample_type;

/* One step before or after the model. */
typedef struct processing {
    processing_kind kind;
    safe_name name;
    /* These are the gain and the offset, the mean and the deviation, the ends of a clip, or just
     * the threshold. A count of 0 means that there is none. */
    channel_numbers numbers[2];
    double percentiles[2]; /* Each is NaN if there is none. */
    double eps;
    sample_type type;
    /* Statistics span the axes with these letters of a layout. They are those of the step's own
     * samples, or of the unprocessed input with the index `reference`. */
    char spanned[MAX_RANK + 1];
    bool spans_batch;
    int reference;
} processing;

/* An input may have the sizes min + n * step. A fixed size has no step, and a free one no min. */
typedef struct size_rule {
    int64_t min, step;
} size_rule;

typedef struct package_tensor {
    safe_name name;
    char layout[MAX_RANK + 1]; /* An axis that fits no letter has UNREAD_AXIS. */
    safe_name axis_names[MAX_RANK];
    size_rule sizes[CLF_AXES];
    const char *border; /* This is the package's `pad` as a value of border=, or NULL. */
    double border_value;
    processing steps[MAX_PACKAGE_STEPS + 1]; /* The last may be the cast to the tensor's type. */
    int step_count;
} package_tensor;

/* A context shares this struct among all its stages. After changing it or its parts, change
 * DECODED_FORMAT in package.c too. */
typedef struct package {
    const char *path;
    safe_name name, format_version;
    package_tensor inputs[MAX_MODEL_INPUTS], outputs[MAX_MODEL_OUTPUTS];
    int input_count, output_count;
    char weights[OS_PATH_BYTES]; /* The model's file lies here, seen from the description. */
    bool has_remote_weights;     /* The description gave a URL, whose last name is `weights`. */
    const onnx_model *zipped_model;
} package;

/* Returns the model that the stage's parameter `model` names, or NULL after failing the stage.
 * Unless `pack` is NULL, it receives the package, or NULL for a plain file. Call this in
 * `configure`. */
const onnx_model *load_any_model(clf_stage *stage, const package **pack);

/* Returns the stage's parameter `layout`, or else the package's layout, or else "". */
const char *chosen_layout(const clf_stage *stage, const package *pack);

#endif
