# Builds the programs, plugins and mocks that the tests use. pytest runs them; see docs/testing.md.
cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif
subdir('fuzz')
subdir('releases')
subdir('support')
executable(
  'test-api',
  'core/api/buffers.c',
  'core/api/camera.c',
  'core/api/frames.c',
  'core/api/giving_up.c',
  'core/api/host_memory.c',
  'core/api/images.c',
  'core/api/long_work.c',
  'core/api/loops.c',
  'core/api/main.c',
  'core/api/named_values.c',
  'core/api/plans.c',
  'core/api/shared_buffers.c',
  'core/api/shared_model.c',
  'core/api/threads.c',
  c_args: '-DTEST_PLUGINS="@0@"'.format(meson.current_build_dir() / 'support/plugins'),
  dependencies: [clfilter_io, cmocka, math, opencl, dependency('threads')],
)
executable(
  'test-advice',
  'core/advice.c',
  objects: libclfilter.extract_objects(advice_source),
  include_directories: public_headers,
  dependencies: core_libraries,
)
executable('test-int32-host', 'core/int32_host.c', dependencies: clfilter_io)
executable('test-random-pipelines', 'core/random_pipelines.c', dependencies: tool_parts)
executable('test-registering', 'core/registering.c', dependencies: [clfilter, dependency('threads')])
executable('test-oidn-host', 'tools/oidn/host.c', dependencies: [oidn, core_os])
test('all', find_program('../tools/test.sh'), env: {'CLFILTER_BUILD': meson.project_build_root()}, timeout: 0)
