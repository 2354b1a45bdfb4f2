/* Reads the colour and the guides for the C references, as source.cl does for the kernels. */
#include "denoise.h"

#include <math.h>

const char *const source_names[SOURCES] = {"color", "albedo", "normal"};

bool wants_repair(const clf_stage *stage)
{
    const clf_value *repair = clf_param_value(stage, "repair");
    return !repair->given || repair->number != 0;
}

double fixed_scale(const clf_stage *stage, const job *j)
{
    const clf_value *scale = clf_param_value(stage, "scale");
    return scale->given && !j->is_alpha ? scale->number : 1;
}

void find_units(clf_type type, bool is_signed, double *offset, double *gain)
{
    const double span = type == CLF_U8 ? UINT8_MAX : UINT16_MAX;
    const double least = type == CLF_I16 ? INT16_MIN : 0;
    if (clf_type_is_float(type)) {
        *gain = 1;
        *offset = 0;
    } else {
        *gain = is_signed ? span / 2 : span;
        *offset = is_signed ? least + span / 2 : least;
    }
}

double source_value(const clf_stage *stage, const clf_array *in, source s, int64_t x, int64_t y,
                    int component)
{
    const clf_border missing = {CLF_CONSTANT, NAN};
    const int64_t channel = s.first + clf_min(component, s.count - 1);
    double offset, gain, sum = 0, count = 0;
    find_units(stage->in[s.port]->type, s.is_signed, &offset, &gain);
    const double own = clf_array_read(&in[s.port], (clf_site){{x, y}, channel}, missing);
    if (isfinite(own) || !wants_repair(stage))
        return (own - offset) / gain;
    for (int i = 0; i < 9; i++) {
        const double value = clf_array_read(
            &in[s.port], (clf_site){{x + i % 3 - 1, y + i / 3 - 1}, channel}, missing);
        sum += isfinite(value) ? value : 0;
        count += isfinite(value) != 0;
    }
    return count > 0 ? sum / count : 0;
}
