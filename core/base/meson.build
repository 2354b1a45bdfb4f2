base_sources = files(
  'affine.c',
  'error.c',
  'grid.c',
  'image.c',
  'layers.c',
  'memory.c',
  'metadata.c',
  'packing.c',
  'samples.c',
  'spacing.c',
  'text.c',
  'thread_pool.c',
  'units.c',
)
base_settings = {
  'include_directories': [public_headers, core_headers],
  'gnu_symbol_visibility': 'hidden',
}
libbase = static_library('base', base_sources, kwargs: base_settings)

# Whatever depends on this includes "base/base.h", and links only the functions that it calls.
core_base = declare_dependency(
  link_with: libbase,
  include_directories: public_headers,
  dependencies: [core_os, math],
)
