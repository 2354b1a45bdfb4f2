core_sources += files(
  'fused_code.c',
  'kernel_entry.c',
  'kernels.c',
  'launches.c',
  'loops.c',
  'pointwise.c',
  'read_back.c',
  'resources.c',
  'stencil.c',
  'stencil_code.c',
  'stencil_loops.c',
  'task.c',
)
