/* The layout of the numbers that tonemap.c gives to tonemap.cl. This header is valid both as C and
 * as OpenCL C. Its names have a prefix because `tonemap` may be fused into any plugin's kernel. */
#ifndef TONEMAP_NUMBERS_H
#define TONEMAP_NUMBERS_H

/* Light is multiplied by the gain. Above the knee it becomes 1 - softness / light. The scale takes
 * the range of 8 bits to that of the result's type. */
enum { TONEMAP_GAIN, TONEMAP_KNEE, TONEMAP_SOFTNESS, TONEMAP_SCALE, TONEMAP_NUMBERS };

#endif
