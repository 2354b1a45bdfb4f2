sources = files(
  'alpha.c',
  'channels.c',
  'convert.c',
  'crop.c',
  'exact.c',
  'normalize.c',
  'pixel.c',
  'plugin.c',
  'primaries.c',
  'tonemap.c',
  'tonemap_linear.c',
)
kernels = files(
  'alpha.cl',
  'channels.cl',
  'convert.cl',
  'crop.cl',
  'exact.cl',
  'normalize.cl',
  'tonemap.cl',
  'tonemap_linear.cl',
  'tonemap_numbers.h',
)
kernels += common_srgb_kernels
libraries = [common_filters]
