sources = files(
  'demosaic.c',
  'develop.c',
  'record.c',
  'reference.c',
)
kernels = files(
  'bayer.cl',
  'cpu.cl',
  'develop.cl',
  'develop_numbers.h',
  'gpu.cl',
  'linear.cl',
  'menon.cl',
  'pairs.cl',
  'shared.h',
)
