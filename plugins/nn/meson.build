# The unet plugin is built from these too.
layer_sources = files(
  'layer/cpu.c',
  'layer/gpu.c',
  'layer/layer.c',
  'layer/matrix.c',
  'layer/tza.c',
  'layer/weights.c',
)
layer_kernels = files(
  'layer/cpu.cl',
  'layer/gpu.cl',
  'layer/matrix.cl',
  'layer/ptx.cl',
  'layer/tensor.cl',
)
sources = layer_sources + files('concat.c', 'conv2d.c', 'nn.c', 'relu.c', 'resample.c')
kernels = layer_kernels + files('concat.cl', 'relu.cl', 'resample.cl')
