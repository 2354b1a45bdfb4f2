sources = files(
  'geometry.c',
  'pad.c',
  'pick.c',
  'plugin.c',
  'record_resize.c',
  'record_warp.c',
  'reorient.c',
  'resize.c',
  'space.c',
  'warp.c',
  'weights.c',
)
kernels = files(
  'pick.cl',
  'pick_cpu.cl',
  'pick_gpu.cl',
  'resize.cl',
  'resize_cpu.cl',
  'resize_gpu.cl',
  'sample_bits.cl',
  'shared.h',
  'vectors.cl',
  'warp.cl',
  'warp_cpu.cl',
  'warp_gpu.cl',
)
kernels += common_byte_kernels + common_fma_kernels
libraries = [common_filters]
