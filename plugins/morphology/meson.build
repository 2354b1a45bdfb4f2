sources = files(
  'footprint.c',
  'morphology.c',
  'passes.c',
  'patches.c',
  'record_cpu.c',
  'record_gpu.c',
  'reference.c',
)
kernels = files(
  'cpu_box.cl',
  'cpu_chords.cl',
  'cpu_direct.cl',
  'cpu_rows.cl',
  'difference.cl',
  'gpu_box.cl',
  'gpu_chords.cl',
  'gpu_small.cl',
  'gpu_words.cl',
  'ranks.cl',
  'shared.h',
)
kernels += common_key_kernels
libraries = [common_filters]
