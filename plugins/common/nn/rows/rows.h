/* The operations that are bound by memory and not by arithmetic. They have one kernel each, which
 * serves all devices and both types of tensor, and goes through the result as rows_work.cl says. */
#ifndef NN_ROWS_H
#define NN_ROWS_H

#include "../launch/calls.h"
#include "rows_shared.h"

void record_formula(const operation_call *call);
void record_resampling(const operation_call *call);
void record_depthwise(const operation_call *call);
void record_moments(const operation_call *call);

/* Returns a launch whose work-items cover the call's result. The caller adds the operands. */
clf_kernel rows_launch(const operation_call *call, const char *source, const char *function);

#endif
