libbase = static_library(
  'base',
  'error.c',
  'image.c',
  'layers.c',
  'memory.c',
  'metadata.c',
  'samples.c',
  'text.c',
  include_directories: [public_headers, core_headers],
  gnu_symbol_visibility: 'hidden',
)

# Whatever depends on this includes "base/base.h", and links only the functions that it calls.
core_base = declare_dependency(
  link_with: libbase,
  include_directories: public_headers,
  dependencies: [core_os, math],
)
