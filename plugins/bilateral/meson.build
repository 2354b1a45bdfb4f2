sources = files('bilateral.c', 'record.c')
kernels = files('cpu.cl', 'gpu.cl', 'naive.cl', 'taps.cl')
