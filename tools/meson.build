# The code that several tools share. Apart from core/os, the tools use only the public API.
libtool_parts = static_library(
  'tool_parts',
  'common/cli.c',
  'common/compare.c',
  'common/text.c',
  'common/trial.c',
  dependencies: [clfilter, core_os],
)
tool_parts = declare_dependency(
  link_with: libtool_parts,
  include_directories: '.',
  dependencies: [clfilter_io, core_os, math],
)
installed_tool = {
  'install': true,
  'install_dir': program_install_dir,
  'install_rpath': own_folder / libraries_from_programs,
  # The main thread gets as much stack on Windows as it has on Linux.
  'link_args': is_windows ? ['-Wl,--stack,8388608'] : [],
}

jansson = dependency('jansson', version: '>=2.11', required: get_option('json'))
clfilter_run = executable(
  'clfilter-run',
  'run/batch.c',
  'run/batch_list.c',
  'run/command.c',
  'run/describe.c',
  'run/describe_text.c',
  'run/image_pool.c',
  'run/inputs.c',
  'run/job.c',
  'run/losses.c',
  'run/main.c',
  'run/measure.c',
  'run/model.c',
  'run/numbered.c',
  'run/output.c',
  'run/paths.c',
  'run/pipeline.c',
  'run/plan_cache.c',
  'run/progress.c',
  'run/signals.c',
  'run/spacing.c',
  jansson.found() ? 'run/describe_json.c' : [],
  c_args: '-DHAVE_JANSSON=@0@'.format(jansson.found().to_int()),
  dependencies: [tool_parts, jansson],
  kwargs: installed_tool,
)

clfilter_check = executable(
  'clfilter-check',
  'check/case.c',
  'check/guarded.c',
  'check/huge.c',
  'check/inputs.c',
  'check/main.c',
  'check/report.c',
  dependencies: tool_parts,
  kwargs: installed_tool,
)

clfilter_tune = executable(
  'clfilter-tune',
  'tune/main.c',
  'tune/search.c',
  dependencies: tool_parts,
  kwargs: installed_tool,
)

# The build copies each script's data into it, so that the script works wherever it is installed.
fs = import('fs')
clfilter_weights = configure_file(
  input: 'weights/clfilter_weights.py',
  output: 'clfilter-weights',
  configuration: {'MODELS': fs.read('weights/models.txt'), 'LICENCE': fs.read('../LICENSE')},
  install_dir: program_install_dir,
)
clfilter_embed = configure_file(
  input: embed_script,
  output: 'clfilter-embed',
  copy: true,
  install_dir: program_install_dir,
)
clfilter_new = configure_file(
  input: 'sdk/clfilter_new.py',
  output: 'clfilter-new',
  configuration: {
    'C': fs.read('sdk/template/NAME.c'),
    'KERNEL': fs.read('sdk/template/NAME.cl'),
    'BUILD': fs.read('sdk/template/meson.build'),
    'BINDIR': get_option('prefix') / program_install_dir,
    'LIBDIR': get_option('prefix') / (for_wheel ? library_install_dir : get_option('libdir')),
  },
  install_dir: program_install_dir,
)

# A wheel holds nothing that follows.
if for_wheel
  subdir_done()
endif

# Nothing links this. It is built so that this project's warnings and lint cover the template.
static_library('template', 'sdk/template/NAME.c', include_directories: public_headers)

# The benchmark starts its peers, and counts their OpenCL calls, in ways that only Linux has.
if is_linux
  subdir('bench')
  clfilter_bench = executable(
    'clfilter-bench',
    bench_sources,
    c_args: bench_paths,
    dependencies: [tool_parts, opencl],
  )
  executable('bare-start', bare_start_sources, dependencies: [clfilter_io, opencl])
endif

subdir('oidn')
if is_linux
  clfilter_oidn = configure_file(
    input: 'oidn/launcher.sh',
    output: 'clfilter-oidn',
    configuration: {
      'FOLDER': '..' / oidn_install_dir,
      'PRELOAD': oidn_preload,
      'VERSION': meson.project_version(),
    },
    install_dir: get_option('bindir'),
  )
endif
