sources = files(
  'channels.c',
  'convert.c',
  'crop.c',
  'normalize.c',
  'pixel.c',
  'tonemap.c',
)
kernels = files(
  'channels.cl',
  'convert.cl',
  'crop.cl',
  'normalize.cl',
  'tonemap.cl',
)
