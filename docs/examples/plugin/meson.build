shared_module(
  'erode',
  'erode.c',
  custom_target(input: 'erode.cl', output: 'erode_kernels.c', command: embed),
  kwargs: plugin_settings,
)
