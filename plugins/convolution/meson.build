sources = files(
  'convolution.c',
  'record_cpu.c',
  'record_gpu.c',
)
kernels = files(
  'cpu.cl',
  'gpu.cl',
  'naive.cl',
)
