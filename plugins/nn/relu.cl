CLF_INLINE float relu(float value, relu_params p)
{
    return value < 0 ? 0 : value;
}
