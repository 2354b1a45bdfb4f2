io_libraries += dependency('libpng')
io_sources += files('pfm.c', 'png.c', 'pnm.c', 'text_header.c')
