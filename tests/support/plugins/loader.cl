CLF_INLINE float add_from_file(float value, add_from_file_params p)
{
    return value + p.clf_numbers[0];
}
