/* The kernels that turn finished summaries into the results of `project` and `stats`. */
#include "summary.cl"

/* Rounding may leave the spread of nearly equal samples just below zero. */
CLF_INLINE wide deviation_of(const summary *s)
{
    const wide variance = wide_divide(s->spread, s->count);
    const bool is_negative = !wide_is_positive(variance) && !isnan(wide_to_float(variance));
    return is_negative ? WIDE_ZERO : wide_root(variance);
}

/* Each work-item takes `each` samples of a row of the result, which lacks the summaries' `axis`.
 * That axis had `length` samples. */
CLF_INLINE void finish_projection(clf_image summaries, clf_image out, int axis, int length,
                                  int each)
{
    const int first = get_global_id(0) * each, y = get_global_id(1);
    for (int x = first; x < min(first + each, clf_row_samples(out)); x++) {
        const int3 from = axis == 0   ? (int3)(x % out.channels, x / out.channels, y)
                          : axis == 1 ? (int3)(x, 0, y)
                                      : (int3)(x, y, 0);
        const int3 to = (int3)(x, y, 0);
        if (IS_OF_SAMPLES) {
            clf_copy_sample(out, clf_index(out, x, y, 0), summaries,
                            clf_index(summaries, from.x, from.y, from.z));
            continue;
        }
        summary s;
        load_summary(summaries, from, &s);
        const wide result = OP == OP_SUM    ? s.sum
                            : OP == OP_MEAN ? wide_divide(s.sum, wide_from_long(length))
                                            : deviation_of(&s);
        clf_store_at(out, to, wide_to_float(result));
    }
}

CLF_INLINE wide statistic_of(const summary *s, int field, wide pixels)
{
    const wide none = wide_from_float(NAN);
    const bool has_any = wide_is_positive(s->count);
    switch (field) {
    case STAT_COUNT: return s->count;
    case STAT_MIN: return has_any ? wide_of(bits_of(s->low)) : none;
    case STAT_MAX: return has_any ? wide_of(bits_of(s->high)) : none;
    case STAT_MEAN: return wide_divide(s->sum, s->count);
    case STAT_STD: return deviation_of(s);
    case STAT_SUM: return s->sum;
    default: return wide_subtract(pixels, s->count);
    }
}

/* Each work-item takes one statistic of one channel, and also leaves it in `exact` for the report.
 * The image had the extents `width`, `height` and `depth`. */
CLF_INLINE void finish_table(clf_image summaries, clf_image out, int width, int height, int depth,
                             global ulong *exact)
{
    const int index = get_global_id(0);
    if (index >= clf_row_samples(out))
        return;
    summary s;
    load_summary(summaries, (int3)(index / STAT_FIELDS, 0, 0), &s);
    const wide value =
        statistic_of(&s, index % STAT_FIELDS, wide_from_long((long)width * height * depth));
    const float rounded = wide_to_float(value);
    exact[index] = wide_bits(value);
    clf_store(out, index, rounded);
    if (out.extent.y > 1) {
        const float rest = wide_to_float(wide_subtract(value, wide_from_float(rounded)));
        clf_store(out, clf_index(out, index, 1, 0), isfinite(rounded) ? rest : 0);
    }
}
