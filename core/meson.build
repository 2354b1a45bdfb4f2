opencl = dependency('OpenCL', required: false)
if not opencl.found()
  opencl = cc.find_library('OpenCL', has_headers: 'CL/cl.h')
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
  version: meson.project_version(),
  install: true,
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
