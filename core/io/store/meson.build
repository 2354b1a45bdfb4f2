io_sources += files('input.c', 'output.c', 'pipe.c')
