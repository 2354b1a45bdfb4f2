# Each folder adds to these three lists. An optional format's format.c is always built, so that its
# files are recognised and the missing library is named.
io_sources = files('formats.c', 'reader.c', 'writer.c')
io_libraries = [dependency('zlib')]
io_args = []
foreach folder : ['store', 'metadata', 'format', 'array', 'simple', 'jpeg', 'exr', 'camera', 'tiff', 'slices']
  subdir(folder)
endforeach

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
  dependencies: [clfilter, io_base, io_libraries],
  # With this folder on the search path, io.h would hide a system header of that name.
  implicit_include_directories: false,
  link_depends: 'exports.map',
  override_options: 'cpp_std=c++17',
  c_args: io_args,
  link_args: io_link_args,
  gnu_symbol_visibility: 'hidden',
  install_rpath: own_folder,
  kwargs: installed_library,
)
clfilter_io = declare_dependency(link_with: libclfilter_io, dependencies: clfilter)
