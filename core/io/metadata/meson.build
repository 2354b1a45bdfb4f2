io_sources += files('colour.c', 'orientation.c', 'tags.c')
