# Builds the plugin NAME-plugin.so. `meson install` puts it where clfilter looks for plugins.
project('NAME', 'c', default_options: ['c_std=c11', 'buildtype=debugoptimized'])

clfilter = dependency('clfilter-plugin')
# pkg-config puts a backslash before each space in a path, which is taken out here.
embed = clfilter.get_variable('embed').replace('\\ ', ' ')
plugindir = clfilter.get_variable('plugindir').replace('\\ ', ' ')

# The kernels are embedded in the plugin as text. List every .cl file here.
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
