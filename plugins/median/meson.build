sources = files(
  'median.c',
  'network.c',
  'record_histogram.c',
  'record_network.c',
  'record_planes.c',
  'record_ranks.c',
)
kernels = files(
  'cpu.cl',
  'gpu.cl',
  'histogram.cl',
  'network.cl',
  'planes.cl',
  'ranks.cl',
  'shared.h',
  'sort.cl',
)
kernels += common_key_kernels
libraries = [common_filters]
