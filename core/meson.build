opencl = dependency('OpenCL', required: false)
if not opencl.found()
  opencl = cc.find_library('OpenCL', has_headers: 'CL/cl.h')
endif

core_headers = include_directories('.')
subdir('os')
subdir('base')
core_libraries = [opencl, core_base]

libclfilter = shared_library(
  'clfilter',
  'apply.c',
  'context.c',
  'device/buffer.c',
  'device/cache.c',
  'device/device.c',
  'device/discover.c',
  'device/pinned.c',
  'device/pocl_folder.c',
  'device/program.c',
  'device/transfer.c',
  'graph/call.c',
  'graph/graph.c',
  'graph/parse.c',
  'plan/bind.c',
  'plan/entry.c',
  'plan/execute.c',
  'plan/explain.c',
  'plan/frames.c',
  'plan/fusion.c',
  'plan/lanes.c',
  'plan/pacing.c',
  'plan/passes.c',
  'plan/phases.c',
  'plan/plan.c',
  'plan/recording.c',
  'plan/reference.c',
  'plan/regions.c',
  'plan/request.c',
  'plan/retreat.c',
  'plan/reuse.c',
  'plan/run.c',
  'plan/saved_tuning.c',
  'plan/sizing.c',
  'plan/slabs.c',
  'plan/stage.c',
  'plan/steps.c',
  'plan/stream.c',
  'plan/team.c',
  'plan/tuning.c',
  'registry/descriptor.c',
  'registry/edited.c',
  'registry/registry.c',
  'registry/value.c',
  'tuning/file.c',
  cl_headers_embedded,
  c_args: [
    '-DCLF_VERSION="@0@"'.format(meson.project_version()),
    '-DCLF_PLUGIN_FOLDER="@0@"'.format(plugin_folder),
  ],
  include_directories: public_headers,
  link_whole: libbase,
  dependencies: core_libraries,
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
)
clfilter = declare_dependency(link_with: libclfilter, include_directories: public_headers)

# Lets the library find its plugins in the build tree just as it does when installed.
custom_target(
  output: plugin_folder,
  command: ['ln', '-sfn', '../plugins', '@OUTPUT@'],
  build_by_default: true,
)

subdir('io')
