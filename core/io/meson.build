openexr = dependency('OpenEXR', version: '>=3.1', required: get_option('exr'), include_type: 'system')
has_exr = openexr.found() and add_languages('cpp', required: get_option('exr'), native: false)
libtiff = dependency('libtiff-4', version: '>=4.5', required: get_option('tiff'), include_type: 'system')
expat = dependency('expat', required: get_option('tiff'))
has_tiff = libtiff.found() and expat.found()
libjpeg = dependency('libjpeg', version: '>=2.0', required: get_option('jpeg'), include_type: 'system')
libraw = dependency('libraw_r', version: '>=0.20', required: get_option('camera_raw'), include_type: 'system')
codecs = [dependency('libpng'), dependency('zlib'), openexr, libtiff, expat, libjpeg, libraw]

# An optional format's format.c is always built, so that its files are recognised and the missing
# library is named.
io_sources = files(
  'array/axes.c',
  'array/element.c',
  'array/nifti.c',
  'array/npy.c',
  'array/order.c',
  'array/raw.c',
  'array/read.c',
  'array/write.c',
  'camera/format.c',
  'camera/recognise.c',
  'exr/format.c',
  'format/byte_order.c',
  'format/checks.c',
  'format/reading.c',
  'format/slab.c',
  'formats.c',
  'jpeg/format.c',
  'metadata/colour.c',
  'metadata/orientation.c',
  'metadata/tags.c',
  'reader.c',
  'simple/pfm.c',
  'simple/png.c',
  'simple/pnm.c',
  'simple/text_header.c',
  'slices/names.c',
  'slices/read.c',
  'store/input.c',
  'store/output.c',
  'store/pipe.c',
  'tiff/format.c',
  'writer.c',
)
if libraw.found()
  io_sources += files('camera/container.c', 'camera/metadata.c', 'camera/read.c')
endif
if has_exr
  io_sources += files('exr/channels.cpp', 'exr/read.cpp', 'exr/write.cpp')
endif
if libjpeg.found()
  io_sources += files('jpeg/errors.c', 'jpeg/read.c', 'jpeg/write.c')
endif
if has_tiff
  io_sources += files(
    'tiff/blocks.c',
    'tiff/description.c',
    'tiff/file.c',
    'tiff/imagej.c',
    'tiff/ome.c',
    'tiff/page.c',
    'tiff/read.c',
    'tiff/stack.c',
    'tiff/tifffile.c',
    'tiff/units.c',
    'tiff/write.c',
  )
endif

# The library has a private copy of core/base, whose public functions it must not export again.
io_base = core_base
io_link_args = []
if is_windows
  # No list can hide what a DLL's objects mark for export, so this copy is built without the marks.
  io_base = declare_dependency(
    link_whole: static_library('io_base', base_sources, c_args: '-DCLF_EXPORT=', kwargs: base_settings),
    dependencies: [core_os, math],
  )
elif uses_extensions and not is_macos
  io_link_args += '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'
endif

libclfilter_io = shared_library(
  'clfilter-io',
  io_sources,
  dependencies: [clfilter, io_base, codecs],
  # With this folder on the search path, io.h would hide a system header of that name.
  implicit_include_directories: false,
  link_depends: 'exports.map',
  override_options: 'cpp_std=c++17',
  c_args: [
    '-DHAVE_JPEG=@0@'.format(libjpeg.found().to_int()),
    '-DHAVE_LIBRAW=@0@'.format(libraw.found().to_int()),
    '-DHAVE_OPENEXR=@0@'.format(has_exr.to_int()),
    '-DHAVE_TIFF=@0@'.format(has_tiff.to_int()),
  ],
  link_args: io_link_args,
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
  install_rpath: own_folder,
)
clfilter_io = declare_dependency(link_with: libclfilter_io, dependencies: clfilter)
