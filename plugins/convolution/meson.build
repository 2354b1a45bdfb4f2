sources = files(
  'convolution.c',
  'record_cpu.c',
  'record_fft.c',
  'record_gpu.c',
  'stencil.c',
)
kernels = files(
  'cpu.cl',
  'fft.cl',
  'fourier.cl',
  'gpu.cl',
  'kernel_column.cl',
  'naive.cl',
  'shared.h',
)
