sources = files('bilateral.c', 'record.c')
kernels = files('cpu.cl', 'gpu.cl', 'naive.cl', 'shared.h', 'taps.cl')
libraries = [common_filters]
