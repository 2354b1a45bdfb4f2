frozen_headers = include_directories('include')
shared_module(
  'plugin',
  'plugin.c',
  custom_target(input: ['plugin.cl', 'gain.cl'], output: 'sources.c', command: embed),
  kwargs: plugin_settings + {'include_directories': frozen_headers},
)
executable(
  'host',
  'host.c',
  include_directories: frozen_headers,
  link_with: [libclfilter, libclfilter_io],
)
