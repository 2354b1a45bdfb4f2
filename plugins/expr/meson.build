sources = files('expr.c', 'fractions.c', 'operations.c', 'parse.c')
kernels = files('expr.cl')
libraries = [core_os]
