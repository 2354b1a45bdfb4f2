subdir('plugins')
subdir('broken')
subdir('cuda')
subdir('saboteur')
driver_settings = {'name_prefix': '', 'dependencies': opencl.partial_dependency(compile_args: true)}
shared_module('broken-driver', 'broken_driver.c', kwargs: driver_settings)
shared_module('listed-driver', 'listed_driver.c', kwargs: driver_settings)
shared_module(
  'disguise',
  'disguise/compiler.c',
  'disguise/external_memory.c',
  'disguise/host_memory.c',
  'disguise/launches.c',
  'disguise/memory.c',
  'disguise/traffic.c',
  'disguise/traits.c',
  name_prefix: '',
  dependencies: [opencl, core_os],
)
shared_module(
  'matrix-units',
  'matrix_units/driver.c',
  'matrix_units/warps.c',
  name_prefix: '',
  dependencies: [opencl, core_os],
)
