sources = files(
  'channels.c',
  'convert.c',
  'crop.c',
  'normalize.c',
  'pixel.c',
  'plugin.c',
  'tonemap.c',
)
kernels = files(
  'channels.cl',
  'convert.cl',
  'crop.cl',
  'normalize.cl',
  'tonemap.cl',
)
kernels += common_srgb_kernels
