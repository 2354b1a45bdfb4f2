/* What the files of this folder share. */
#ifndef CLF_VERIFY_INTERNAL_H
#define CLF_VERIFY_INTERNAL_H

#include "verify.h"

/* A task's stages are its own, and then those that are fused into it. */
static inline int stage_count(const task *t)
{
    return t->stage->filter->about.pointwise ? t->step_count : 1 + t->step_count;
}

static inline const stage *stage_at(const task *t, int index)
{
    const bool own_is_a_step = t->stage->filter->about.pointwise;
    return index == 0 ? t->stage : t->steps[own_is_a_step ? index : index - 1].stage;
}

/* ---- miniature.c -------------------------------------------------------------------------- */

/* A miniature is a task with the stages, types, channels and kernel choice of a real one, in a
 * model of its own whose images are small. */
typedef struct miniature {
    model *model;
    arena memory;
    kernel_choice choice;
    task task;
    clf_array *arrays; /* by node; expect_results fills them in */
} miniature;

/* This says how a miniature differs from the real task. */
typedef struct miniature_recipe {
    int64_t extent[CLF_AXES]; /* of the first input */
    /* The first stage leaves out its optional arguments, which may not suit so small an image. */
    bool drops_arguments;
} miniature_recipe;

/* Makes a miniature and records its task. It fails if the filters refuse such images, and `*made`
 * is then NULL. */
clf_status miniature_create(const task *real, const miniature_recipe *recipe,
                            const check_settings *settings, miniature **made, clf_error *err);

/* Frees a miniature, and sets the pointer to NULL. It may be NULL already. */
void miniature_destroy(miniature **handle);

/* ---- judge.c ------------------------------------------------------------------------------ */

/* Fills the miniature's inputs with noise, and computes its other images with the references. */
clf_status expect_results(miniature *mini, uint64_t seed, clf_error *err);

/* Runs the miniature on the device, after expect_results. If the result is wrong, `fault` gets the
 * status CLF_ERROR_DEVICE and says where. Otherwise its status is CLF_OK. */
clf_status judge_results(miniature *mini, device *dev, clf_error *fault, clf_error *err);

/* ---- verdicts.c --------------------------------------------------------------------------- */

/* These are the keys under which a task's verdict is kept. */
typedef struct verdict_keys {
    text passed, failed;
} verdict_keys;

/* Makes the keys of a task whose kernels are built. Call verdict_keys_free, whatever the result. */
clf_status verdict_keys_init(verdict_keys *keys, const task *t, clf_error *err);
void verdict_keys_free(verdict_keys *keys);

/* Returns whether there is a verdict, and gives it in `fault` as judge_results does. */
bool verdict_load(device *dev, const verdict_keys *keys, clf_error *fault);

/* Keeps a verdict as far as that is possible. */
void verdict_store(device *dev, const verdict_keys *keys, const clf_error *fault);

/* Lets a task pass for as long as the device is open, but tells no other process so. */
void verdict_waive(device *dev, const verdict_keys *keys);

#endif
