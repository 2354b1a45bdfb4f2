sources = files(
  'channels.c',
  'convert.c',
  'crop.c',
  'normalize.c',
  'pixel.c',
)
kernels = files(
  'channels.cl',
  'convert.cl',
  'crop.cl',
  'normalize.cl',
)
