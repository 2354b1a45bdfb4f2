io_sources += files('names.c', 'read.c')
