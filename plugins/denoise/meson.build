sources = files(
  'alpha.c',
  'choose.c',
  'configure.c',
  'denoise.c',
  'exposure.c',
  'guides.c',
  'names.c',
  'narrow.c',
  'passes.c',
  'record.c',
  'reference.c',
  'source.c',
  'sums.c',
  'totals.c',
)
kernels = files('alpha.cl', 'exposure.cl', 'shared.h', 'signal.cl', 'source.cl', 'transfer.cl', 'sums.cl')
kernels += files('totals.h') + common_nn_kernels + common_srgb_kernels
libraries = [common_nn]
