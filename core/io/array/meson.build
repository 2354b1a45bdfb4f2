io_sources += files(
  'axes.c',
  'element.c',
  'nifti.c',
  'npy.c',
  'order.c',
  'raw.c',
  'read.c',
  'split.c',
  'write.c',
)
