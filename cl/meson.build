# The headers that any plugin's kernels may include. The library embeds them, and a copy is
# installed for people to read.
cl_headers = files(
  'columns.cl',
  'divide.cl',
  'exp2.cl',
  'fusion.cl',
  'image.cl',
  'lanes.cl',
  'layout.h',
  'pointwise.cl',
  'row_sums.h',
  'rows.cl',
  'select.cl',
  'stencil.cl',
  'stencil_cpu.cl',
  'stencil_direct.cl',
  'stencil_gpu.cl',
  'stencil_math.cl',
  'strided_copy.cl',
  'tile.cl',
  '../include/clfilter/samples.h',
)
cl_headers_embedded = custom_target(input: cl_headers, output: 'cl_headers.c', command: embed)
install_data(cl_headers, install_dir: plugin_install_dir / 'cl')

# C code includes the .h files of this folder through this.
cl_include = include_directories('.')
