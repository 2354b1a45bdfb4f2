sources = files('nlm.c', 'noise.c', 'record.c', 'reference.c')
kernels = files('cpu.cl', 'ends.cl', 'gpu.cl', 'noise.cl', 'shared.h', 'tally.cl')
kernels += common_fma_kernels
