# Code that several plugins share. Nothing here is a module: a plugin links the static libraries
# that it needs, and adds the lists of kernel files to its own. A module knows its kernel files by
# their bare names, so those must differ from the names of the plugin's own files.

# With this, C code can include "common/NAME.h" and the C headers of cl/.
common_headers = declare_dependency(
  include_directories: [public_headers, include_directories('..'), cl_include],
  dependencies: math,
)

common_filters = declare_dependency(
  link_with: static_library(
    'common_filters',
    'axis_passes.c',
    'keys.c',
    'placement.c',
    'spacing.c',
    dependencies: common_headers,
    gnu_symbol_visibility: 'hidden',
  ),
)
common_byte_kernels = files('pick_bytes.cl')
common_fma_kernels = files('quick_fma.cl')
common_key_kernels = files('key_source.cl', 'keys.cl') + common_byte_kernels
common_statistics_kernels = files('statistics_tables.h')
common_srgb_kernels = files('srgb.h')

subdir('nn')
