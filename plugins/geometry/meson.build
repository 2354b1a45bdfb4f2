sources = files('reorient.c')
kernels = files('reorient.cl')
