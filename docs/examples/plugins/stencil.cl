/* The function of `disc`. stencil.c computes its weights, row by row. */
float stencil(stencil_params p)
{
    float sum = 0, total = 0;
    int tap = 0;
    for (int y = -p.clf_radius.y; y <= p.clf_radius.y; y++) {
        for (int x = -p.clf_radius.x; x <= p.clf_radius.x; x++, tap++) {
            sum += p.clf_numbers[tap] * at(x, y, 0);
            total += p.clf_numbers[tap];
        }
    }
    return sum / total;
}
