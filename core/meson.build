opencl = dependency('OpenCL', required: false)
if not opencl.found()
  opencl = cc.find_library('OpenCL', has_headers: 'CL/cl.h')
endif

core_headers = include_directories('.')
subdir('os')
subdir('base')
core_libraries = [opencl, core_base]

# The folders are listed from the lowest layer to the highest; see docs/architecture.md.
libclfilter = shared_library(
  'clfilter',
  'registry/descriptor.c',
  'registry/registry.c',
  'registry/source_reload.c',
  'registry/value.c',
  'graph/call.c',
  'graph/graph.c',
  'graph/named_values.c',
  'graph/parse.c',
  'device/advice.c',
  'device/cache.c',
  'device/describe.c',
  'device/device.c',
  'device/discover.c',
  'device/error.c',
  'device/memory.c',
  'device/pinned.c',
  'device/placement.c',
  'device/pocl_folder.c',
  'device/program.c',
  'device/select.c',
  'device/sharing.c',
  'device/transfer.c',
  'model/alpha.c',
  'model/compatibility.c',
  'model/configure.c',
  'model/contract.c',
  'model/file_cache.c',
  'model/model.c',
  'model/phases.c',
  'model/plugin_call.c',
  'model/regions.c',
  'model/same_space.c',
  'model/selection.c',
  'model/selection_filter.c',
  'tuning/choice.c',
  'tuning/file.c',
  'tuning/saved.c',
  'tuning/settings.c',
  'record/fused_code.c',
  'record/kernel_entry.c',
  'record/kernels.c',
  'record/launches.c',
  'record/pointwise.c',
  'record/resources.c',
  'record/task.c',
  'schedule/buffers.c',
  'schedule/explain.c',
  'schedule/fusion.c',
  'schedule/host_channels.c',
  'schedule/passes.c',
  'schedule/schedule.c',
  'schedule/tile_size.c',
  'schedule/tiles.c',
  'run/alone.c',
  'run/bindings.c',
  'run/launch.c',
  'run/multi_device.c',
  'run/pacing.c',
  'run/reference.c',
  'run/run.c',
  'run/slabs.c',
  'run/state.c',
  'run/stream.c',
  'run/tile.c',
  'verify/judge.c',
  'verify/miniature.c',
  'verify/mode.c',
  'verify/verdicts.c',
  'verify/verify.c',
  'executor/executor.c',
  'executor/fallback.c',
  'executor/transfer_slots.c',
  'api/apply.c',
  'api/buffer.c',
  'api/check_images.c',
  'api/check_numbers.c',
  'api/context.c',
  'api/filters.c',
  'api/plan.c',
  'api/run.c',
  'api/submit.c',
  cl_headers_embedded,
  c_args: [
    '-DCLF_VERSION="@0@"'.format(meson.project_version()),
    '-DCLF_PLUGIN_FOLDER="@0@"'.format(plugin_folder),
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
