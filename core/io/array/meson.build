io_sources += files(
  'axes.c',
  'element.c',
  'nifti.c',
  'nifti_header.c',
  'nifti_space.c',
  'npy.c',
  'order.c',
  'raw.c',
  'read.c',
  'split.c',
  'write.c',
)
