sources = files('median.c', 'network.c', 'record_histogram.c', 'record_network.c', 'record_planes.c', 'record_ranks.c')
kernels = files('cpu.cl', 'gpu.cl', 'histogram.cl', 'keys.cl', 'network.cl', 'planes.cl', 'ranks.cl', 'sort.cl')
