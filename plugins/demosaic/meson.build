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
  'gpu.cl',
  'linear.cl',
  'menon.cl',
  'pairs.cl',
)
