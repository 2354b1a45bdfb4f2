openexr = dependency('OpenEXR', version: '>=3.1', required: get_option('exr'), include_type: 'system')
has_exr = openexr.found() and add_languages('cpp', required: get_option('exr'), native: false)

libclfilter_io = shared_library(
  'clfilter-io',
  'axes.c',
  'exr.c',
  has_exr ? ['exr_channels.cpp', 'exr_read.cpp', 'exr_write.cpp'] : [],
  'format.c',
  'header_words.c',
  'npy.c',
  'pfm.c',
  'png.c',
  'pnm.c',
  'reader.c',
  'writer.c',
  dependencies: [clfilter, math, dependency('libpng'), dependency('zlib'), openexr],
  override_options: 'cpp_std=c++17',
  c_args: '-DHAVE_OPENEXR=@0@'.format(has_exr.to_int()),
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
clfilter_io = declare_dependency(link_with: libclfilter_io, dependencies: clfilter)
