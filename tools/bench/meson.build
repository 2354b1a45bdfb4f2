# The benchmark runs from the build tree, and is not installed.
ceilings = shared_module(
  'ceilings',
  'ceilings.c',
  custom_target(input: ['ceilings.cl', 'direct_nlm.cl'], output: 'ceilings.kernels.c', command: embed),
  kwargs: plugin_settings,
)
bench_sources = files(
  'denoise.c',
  'main.c',
  'measure.c',
  'nlm.c',
  'peers.c',
  'pipelines.c',
  'workloads.c',
)
bare_start_sources = files('bare_start.c')
bench_paths = [
  '-DCEILINGS_FOLDER="@0@"'.format(meson.current_build_dir()),
  '-DPEERS_SCRIPT="@0@"'.format(meson.current_source_dir() / 'peers.py'),
]
