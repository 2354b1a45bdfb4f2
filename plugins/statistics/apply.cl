/* Applies levels to an image: compares each sample with its level if MASKS is set, and otherwise
 * maps the level to 0 and the level plus its span to 1. POPULATIONS is 1 if all channels share a
 * level. A CPU's work-item takes whole rows, and a GPU's takes a pack in each of BATCH rows. */
#include <divide.cl>

#include "samples.cl"

#pragma OPENCL FP_CONTRACT OFF

/* Narrow integers are compared as keys, which is quicker than converting them. */
#define COMPARES_KEYS (MASKS && !IS_FLOAT && BYTES < 4)

typedef struct {
    float rounded, rest, span;
    int last_key; /* This is the largest key that is not above the level. */
} level;

CLF_INLINE void load_level(clf_image levels, int population, level *l)
{
    const int index = population * LEVEL_FIELDS;
    l->rounded = clf_load(levels, index + LEVEL_ROUNDED);
    l->rest = clf_load(levels, index + LEVEL_REST);
    l->span = clf_load(levels, index + LEVEL_SPAN);
    const float whole = fmax(fmin(floor(l->rounded + l->rest), CLF_ROUNDER), -CLF_ROUNDER);
    l->last_key = (int)whole - (whole - l->rounded > l->rest) + KEY_OFFSET;
}

CLF_INLINE float distance_from(key bits, const level *l)
{
    if (IS_FLOAT || BYTES < 4)
        return float_of(bits) - l->rounded;
    /* A 32-bit integer is split into two parts that floats hold exactly. */
    return float_of(bits & ~0xffu) - l->rounded + (bits & 0xff);
}

CLF_INLINE uint is_above(key bits, const level *l)
{
    return COMPARES_KEYS ? (int)key_of(bits) > l->last_key : distance_from(bits, l) > l->rest;
}

CLF_INLINE float apply_level(key bits, const level *l)
{
    if (MASKS)
        return is_above(bits, l) ? 1.0f : 0.0f;
    return clf_divide(distance_from(bits, l) - l->rest, l->span);
}

/* `at` is (sample of the row, y, z). */
CLF_INLINE void store_result(clf_image out, int3 at, key bits, const level *l)
{
    if (MASKS && !clf_is_fused(out))
        out.data[clf_index(out, at.x, at.y, at.z)] = is_above(bits, l);
    else
        clf_store_at(out, at, apply_level(bits, l));
}

CLF_INLINE void apply_to_rows(clf_image in, clf_image levels, clf_image out, int rows)
{
    const int top = clf_group_id(1) * rows, z = clf_group_id(2);
    const int pixels = clf_row_samples(out) / POPULATIONS;
    level own[POPULATIONS];
    for (int i = 0; i < POPULATIONS; i++)
        load_level(levels, i, &own[i]);
    for (int y = top; y < min(top + rows, out.extent.y); y++) {
        global const sample *row = sample_address(in, 0, y, z);
        CLF_VECTORISE(16)
        for (int x = 0; x < pixels; x++) {
#if POPULATIONS <= 4
            CLF_UNROLL
#endif
            for (int i = 0; i < POPULATIONS; i++) {
                const int at = x * POPULATIONS + i;
                store_result(out, (int3)(at, y, z), row[at], &own[i]);
            }
        }
    }
}

/* Stores the results of a whole pack with one access. `own` has the level of each lane. */
CLF_INLINE void store_pack(global uchar *to, sample_pack pack, const level *own)
{
    if (MASKS)
        *(global uint *)to = is_above(pack.x, &own[0]) | is_above(pack.y, &own[1]) << 8 |
                             is_above(pack.z, &own[2]) << 16 | is_above(pack.w, &own[3]) << 24;
    else
        *(global float4 *)to = (float4)(apply_level(pack.x, &own[0]), apply_level(pack.y, &own[1]),
                                        apply_level(pack.z, &own[2]), apply_level(pack.w, &own[3]));
}

CLF_INLINE void apply_to_packs(clf_image in, clf_image levels, clf_image out, int rows)
{
    const int x = get_global_id(0) * PACK, top = clf_group_id(1) * BATCH, z = clf_group_id(2);
    const int count = clf_row_samples(out) - x, bytes = clf_sample_bytes(out.type);
    if (count <= 0)
        return;
    level own[PACK];
    CLF_UNROLLED_FOR (lane, PACK)
        load_level(levels, (x + lane) % POPULATIONS, &own[lane]);
    global const sample *from = sample_address(in, x, top, z);
    global uchar *to = out.data + clf_index(out, x, top, z) * bytes;
    rows = min(BATCH, out.extent.y - top);
    sample_pack loaded[BATCH];
    if (!clf_is_fused(out) && count >= PACK && rows == BATCH &&
        (in.row_pitch | out.row_pitch) % PACK == 0 && is_aligned(from, sizeof(sample_pack)) &&
        is_aligned(to, PACK * bytes)) {
        CLF_UNROLLED_FOR (i, BATCH)
            loaded[i] = load_pack(from + i * in.row_pitch, true, PACK);
        CLF_UNROLLED_FOR (i, BATCH)
            store_pack(to + i * out.row_pitch * bytes, loaded[i], own);
        return;
    }
    CLF_UNROLLED_FOR (i, BATCH)
        loaded[i] = load_pack(from + min((int)i, rows - 1) * in.row_pitch, false, count);
    CLF_UNROLLED_FOR (i, BATCH * PACK)
        if (i / PACK < rows && i % PACK < count)
            store_result(out, (int3)(x + (int)i % PACK, top + (int)i / PACK, z),
                         lane_of(loaded[i / PACK], i % PACK), &own[i % PACK]);
}
