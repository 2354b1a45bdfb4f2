/* Reads a package's description. */
#ifndef ONNX_DESCRIPTION_H
#define ONNX_DESCRIPTION_H

#include "document.h"
#include "package.h"

/* Returns the package that `text` describes, without its model, or NULL after failing the stage. */
package *read_description(const clf_stage *stage, const char *path, const char *text, size_t bytes);

/* What read_steps.c needs to know of the description and of one of its tensors. */
typedef struct step_reader {
    document *doc;
    const package *pack; /* The names of all its inputs are known. */
    package_tensor *tensor;
    bool is_old; /* The format is 0.4. */
} step_reader;

/* Appends a list of steps to the tensor's. */
void read_steps(const step_reader *r, const yaml_node_t *list);

/* Appends the cast to the type that `name` gives, unless the last step has settled the type. */
void add_final_cast(const step_reader *r, const yaml_node_t *name);

#endif
