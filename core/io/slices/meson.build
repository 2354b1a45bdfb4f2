io_sources += files('axes.c', 'names.c', 'read.c')
