# The drop-in library for programs that use Open Image Denoise; see docs/oidn.md. It is installed in
# a folder of its own, where no program finds it unasked.
oidn_install_dir = get_option('libdir') / 'clfilter-oidn'
oidn_file = is_macos ? 'libOpenImageDenoise.2.dylib' : 'libOpenImageDenoise.so.2'
oidn_file = is_windows ? 'OpenImageDenoise.dll' : oidn_file
liboidn = shared_library(
  'OpenImageDenoise',
  'engine/context.c',
  'engine/execution.c',
  'engine/memory.c',
  'engine/plan_cache.c',
  'engine/queue.c',
  'engine/recipe.c',
  'buffer.c',
  'call.c',
  'commit.c',
  'device.c',
  'filter.c',
  'filter_images.c',
  'filter_parameters.c',
  'physical_device.c',
  'unsupported.c',
  # A host's error callback may throw a C++ exception through the library's frames.
  c_args: ['-fexceptions', '-DLIBRARY_FILE="@0@"'.format(oidn_file)],
  # A host's RPATH may lead to an OpenCL loader that knows none of the system's drivers, as conda's
  # does. That RPATH does not apply to a library with a RUNPATH, so this one asks for the loader
  # before libclfilter does, although it calls none of the loader's functions.
  link_args: is_linux ? ['-Wl,--enable-new-dtags', '-Wl,--no-as-needed'] : [],
  dependencies: [clfilter, core_os, math, is_linux ? opencl : []],
  gnu_symbol_visibility: 'hidden',
  kwargs: is_windows ? {'name_prefix': ''} : {'soversion': '2'},
  install: true,
  install_dir: oidn_install_dir,
  install_rpath: own_folder / '..',
)
oidn = declare_dependency(link_with: liboidn, include_directories: ['.', public_headers])

# clfilter-oidn preloads the library by this second name.
oidn_preload = 'libclfilter-oidn.so'
if is_linux
  custom_target(
    output: oidn_preload,
    command: ['ln', '-sfn', oidn_file, '@OUTPUT@'],
    depends: liboidn,
    build_by_default: true,
  )
  install_symlink(oidn_preload, pointing_to: oidn_file, install_dir: oidn_install_dir)
endif
