sources = files(
  'alpha.c',
  'channels.c',
  'convert.c',
  'crop.c',
  'normalize.c',
  'pixel.c',
  'plugin.c',
  'tonemap.c',
)
kernels = files(
  'alpha.cl',
  'channels.cl',
  'convert.cl',
  'crop.cl',
  'normalize.cl',
  'tonemap.cl',
)
kernels += common_srgb_kernels
