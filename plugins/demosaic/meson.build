sources = files(
  'correct.c',
  'demosaic.c',
  'develop.c',
  'maps.c',
  'record.c',
  'reference.c',
)
kernels = files(
  'bayer.cl',
  'correct.cl',
  'cpu.cl',
  'develop.cl',
  'develop_numbers.h',
  'gpu.cl',
  'linear.cl',
  'menon.cl',
  'pairs.cl',
  'shared.h',
)
