openexr = dependency('OpenEXR', version: '>=3.1', required: get_option('exr'), include_type: 'system')
has_exr = openexr.found() and add_languages('cpp', required: get_option('exr'), native: false)
libtiff = dependency('libtiff-4', version: '>=4.5', required: get_option('tiff'), include_type: 'system')
expat = dependency('expat', required: get_option('tiff'))
has_tiff = libtiff.found() and expat.found()
libjpeg = dependency('libjpeg', version: '>=2.0', required: get_option('jpeg'), include_type: 'system')
libraw = dependency('libraw_r', version: '>=0.20', required: get_option('camera_raw'), include_type: 'system')
codecs = [dependency('libpng'), dependency('zlib'), openexr, libtiff, expat, libjpeg, libraw]

libclfilter_io = shared_library(
  'clfilter-io',
  'array.c',
  'axes.c',
  'camera_format.c',
  libraw.found() ? ['camera_container.c', 'camera_metadata.c', 'camera_read.c'] : [],
  'draft.c',
  'element.c',
  'exr.c',
  has_exr ? ['exr_channels.cpp', 'exr_read.cpp', 'exr_write.cpp'] : [],
  'folder.c',
  'format.c',
  'header_words.c',
  'jpeg_format.c',
  libjpeg.found() ? ['jpeg_read.c', 'jpeg_trap.c', 'jpeg_write.c'] : [],
  'nifti.c',
  'npy.c',
  'orientation.c',
  'pfm.c',
  'pipe.c',
  'png.c',
  'pnm.c',
  'raw.c',
  'reader.c',
  'tags.c',
  'tiff_format.c',
  has_tiff ? ['tiff_axes.c', 'tiff_blocks.c', 'tiff_ome.c', 'tiff_page.c', 'tiff_read.c', 'tiff_write.c'] : [],
  'writer.c',
  dependencies: [clfilter, math, dependency('threads'), codecs],
  override_options: 'cpp_std=c++17',
  c_args: [
    '-DHAVE_JPEG=@0@'.format(libjpeg.found().to_int()),
    '-DHAVE_LIBRAW=@0@'.format(libraw.found().to_int()),
    '-DHAVE_OPENEXR=@0@'.format(has_exr.to_int()),
    '-DHAVE_TIFF=@0@'.format(has_tiff.to_int()),
  ],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
)
clfilter_io = declare_dependency(link_with: libclfilter_io, dependencies: clfilter)
