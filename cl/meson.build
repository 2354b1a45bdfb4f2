cl_headers = files('columns.cl', 'exp2.cl', 'fusion.cl', 'image.cl', 'lanes.cl', 'pointwise.cl', 'rows.cl')
cl_headers_embedded = custom_target(input: cl_headers, output: 'cl_headers.c', command: embed)
install_data(cl_headers, install_dir: plugin_install_dir / 'cl')
