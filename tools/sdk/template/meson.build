project('NAME', 'c', default_options: ['c_std=c11', 'buildtype=debugoptimized'])

clfilter = dependency('clfilter-plugin')
# pkg-config escapes spaces.
embed = clfilter.get_variable('embed').replace('\\ ', ' ')
plugindir = clfilter.get_variable('plugindir').replace('\\ ', ' ')

kernels = custom_target(
  input: ['NAME.cl'],
  output: 'NAME-plugin.kernels.c',
  command: [embed, '@OUTPUT@', '@INPUT@'],
)
shared_module(
  'NAME-plugin',
  ['NAME.c', kernels],
  name_prefix: '',
  dependencies: clfilter,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugindir,
)
