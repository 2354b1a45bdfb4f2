sources = files(
  'chain.c',
  'column_pass.c',
  'columns.c',
  'gaussian.c',
  'line.c',
  'ndimage.c',
  'record_cpu.c',
  'record_gpu.c',
  'recursive.c',
  'separable.c',
)
kernels = files(
  'column_pass.cl',
  'cpu_box.cl',
  'cpu_taps.cl',
  'gpu_block_sums.cl',
  'gpu_box.cl',
  'gpu_fused.cl',
  'gpu_taps.cl',
  'recursive.cl',
  'recursive_filter.cl',
  'recursive_states.cl',
  'shared.h',
  'strip.cl',
  'sum_rows.cl',
  'truncate_sum.cl',
)
libraries = [common_filters]
