libos = static_library(
  'os',
  'posix/atomic_file.c',
  'posix/clock.c',
  'posix/environment.c',
  'posix/file.c',
  'posix/folder.c',
  'posix/memory.c',
  'posix/module.c',
  'posix/path.c',
  'posix/process.c',
  'posix/shell.c',
  'posix/stream.c',
  'posix/thread.c',
  include_directories: core_headers,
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
