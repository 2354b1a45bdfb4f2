libos = static_library(
  'os',
  'atomic_file.c',
  'clock.c',
  'environment.c',
  'file.c',
  'folder.c',
  'memory.c',
  'module.c',
  'path.c',
  'process.c',
  'shell.c',
  'stream.c',
  'thread.c',
  # With this folder on the search path, our headers would hide system headers of the same name.
  implicit_include_directories: false,
  gnu_symbol_visibility: 'hidden',
)

# Whatever depends on this includes "os/os.h", and links only the functions that it calls.
core_os = declare_dependency(
  link_with: libos,
  include_directories: core_headers,
  dependencies: [dependency('threads'), cc.find_library('dl', required: false)],
)
