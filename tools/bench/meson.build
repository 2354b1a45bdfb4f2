# The benchmark runs from the build tree, and is not installed. tools/meson.build makes its two
# programs from bench_sources, bench_paths and bare_start_sources.
shared_module(
  'baselines',
  'driver/baselines.c',
  custom_target(
    input: ['driver/ceilings.cl', 'driver/direct_nlm.cl'],
    output: 'baselines.kernels.c',
    command: embed,
  ),
  kwargs: plugin_settings,
)

# This library must depend on the OpenCL loader, although it names none of the loader's symbols,
# because OpenCV looks up all other OpenCL functions through it. It has another extension than a
# plugin, so that the benchmark does not try to load it as one.
opencl_counter = shared_module(
  'opencl_counter',
  'driver/opencl_counter.c',
  name_suffix: 'shim',
  include_directories: public_headers,
  link_args: cc.get_supported_link_arguments('-Wl,--no-as-needed'),
  dependencies: [core_os, opencl],
)

bench_sources = files(
  'driver/check.c',
  'driver/judge.c',
  'driver/main.c',
  'driver/measure_denoise.c',
  'driver/measure_filter.c',
  'driver/measure_fusion.c',
  'driver/measure_nlm.c',
  'driver/measure_peak.c',
  'driver/measure_pipeline.c',
  'driver/measure_stream.c',
  'driver/peers.c',
  'driver/report.c',
  'driver/results.c',
  'driver/workloads.c',
)
bare_start_sources = files('driver/bare_start.c')
bench_paths = [
  '-DBASELINES_FOLDER="@0@"'.format(meson.current_build_dir()),
  '-DOPENCL_COUNTER="@0@"'.format(opencl_counter.full_path()),
  '-DPEERS_SCRIPT="@0@"'.format(meson.current_source_dir() / 'peers/serve.py'),
]
