/* The one constant of rows.cl that C code needs too, to size a CPU kernel's local memory. This
 * header is valid both as C and as OpenCL C. */
#ifndef CLF_ROW_SUMS_H
#define CLF_ROW_SUMS_H

/* The inner loops of rows.cl keep this many sums in registers, which is enough to hide the latency
 * of two fused multiply-add units. */
#define CLF_SUMS 8

#endif
