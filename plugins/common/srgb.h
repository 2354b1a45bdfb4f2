/* The constants of the sRGB transfer function, for C and for OpenCL C.
 *
 * Linear light up to CLF_SRGB_LINEAR_LIMIT is encoded as SLOPE * light, and brighter light as
 * GAIN * light^(1 / GAMMA) - OFFSET. The names have the project's prefix, because a pointwise
 * filter that includes this header may be fused into any plugin's kernel.
 */
#ifndef CLF_SRGB_H
#define CLF_SRGB_H

#define CLF_SRGB_LINEAR_LIMIT  0.0031308f
#define CLF_SRGB_ENCODED_LIMIT 0.04045f /* The encoded value of the linear limit. */
#define CLF_SRGB_SLOPE         12.92f
#define CLF_SRGB_GAIN          1.055f
#define CLF_SRGB_GAMMA         2.4f
#define CLF_SRGB_OFFSET        0.055f

#endif
