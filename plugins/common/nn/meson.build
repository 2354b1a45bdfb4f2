common_nn = declare_dependency(
  link_with: static_library(
    'common_nn',
    'conv_cpu.c',
    'conv_gpu.c',
    'conv_layer.c',
    'conv_matrix.c',
    'network.c',
    'tensor.c',
    'variants.c',
    'weights/installed.c',
    'weights/random.c',
    'weights/tza.c',
    'weights/weights.c',
    dependencies: [common_headers, core_os],
    gnu_symbol_visibility: 'hidden',
  ),
  dependencies: core_os,
)
common_nn_kernels = files(
  'conv_cpu.cl',
  'conv_gpu.cl',
  'conv_matrix.cl',
  'conv_shared.h',
  'ptx.cl',
  'tensor.cl',
)
