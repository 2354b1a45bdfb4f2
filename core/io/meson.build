libclfilter_io = shared_library(
  'clfilter-io',
  'axes.c',
  'format.c',
  'header_words.c',
  'npy.c',
  'pfm.c',
  'png.c',
  'pnm.c',
  'reader.c',
  'writer.c',
  dependencies: [clfilter, math, dependency('libpng'), dependency('zlib')],
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
clfilter_io = declare_dependency(link_with: libclfilter_io, dependencies: clfilter)
