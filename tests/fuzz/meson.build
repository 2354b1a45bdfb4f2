# The libFuzzer targets, which tools/dev/fuzz.sh builds and runs. Other builds only compile them.
fuzz_settings = {
  'dependencies': [clfilter_io, core_base, opencl, dependency('zlib')],
  'include_directories': include_directories('../../tools'),
}

# The library hides the functions for the cache and the tuning file.
hidden = libclfilter.extract_objects(cache_source, tuning_file_source)
fuzz_support = static_library(
  'fuzz-support',
  'images.c',
  'plans.c',
  'support.c',
  'tiff.c',
  sensor_sources,
  '../../core/io/metadata/orientation.c',
  '../../core/io/metadata/tags.c',
  objects: hidden,
  kwargs: fuzz_settings,
)

# Each file in targets/ is a target. After adding one, run "meson setup --reconfigure".
names = run_command('sh', '-c', 'basename -s .c targets/*.c', check: true).stdout().split()
fuzzers = []
foreach name : names
  fuzzers += build_target(
    'fuzz-' + name,
    'targets' / name + '.c',
    target_type: get_option('fuzzers') ? 'executable' : 'static_library',
    link_with: fuzz_support,
    link_args: '-fsanitize=fuzzer',
    kwargs: fuzz_settings,
  )
endforeach
alias_target('fuzzers', fuzzers, plugins)
