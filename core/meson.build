opencl = dependency('OpenCL', required: false)
if not opencl.found()
  opencl = cc.find_library('OpenCL', required: false)
endif
if not opencl.found() or not (is_macos or cc.check_header('CL/cl.h', dependencies: opencl))
  error(
    'clfilter needs the headers and the loader of OpenCL to build. Install ocl-icd-opencl-dev on',
    'Debian or Ubuntu, or ocl-icd-devel on Fedora.',
  )
endif

core_headers = include_directories('.')
subdir('os')
subdir('base')
core_libraries = [opencl, core_base]

# The folders are listed from the lowest layer to the highest; see docs/architecture.md.
core_sources = []
subdir('registry')
subdir('graph')
subdir('device')
subdir('model')
subdir('tuning')
subdir('record')
subdir('schedule')
subdir('run')
subdir('verify')
subdir('executor')
subdir('api')

libclfilter = shared_library(
  'clfilter',
  core_sources,
  cl_headers_embedded,
  c_args: [
    '-DCLF_VERSION="@0@"'.format(meson.project_version()),
    '-DCLF_PLUGIN_FOLDER="@0@"'.format(plugin_folder),
    '-DCLF_BUILT_IN_FILES="@0@"'.format(' '.join(built_in_files)),
  ],
  include_directories: [public_headers, cl_include],
  link_whole: libbase,
  dependencies: core_libraries,
  gnu_symbol_visibility: 'hidden',
  # A repaired wheel brings an OpenCL loader under another name, for machines that have none. This
  # option puts the machine's own loader ahead of that one, and is ignored if there is none.
  link_args: for_wheel ? ['-Wl,--auxiliary=libOpenCL.so.1'] : [],
  kwargs: installed_library,
)
clfilter = declare_dependency(link_with: libclfilter, include_directories: public_headers)

# Lets the library find its plugins in the build tree just as it does when installed. Windows
# has no such links for ordinary users, and finds no DLLs in a build tree, so a build for it runs
# only once it is installed.
if not is_windows
  custom_target(
    output: plugin_folder,
    command: ['ln', '-sfn', '../plugins', '@OUTPUT@'],
    build_by_default: true,
  )
endif

subdir('io')
