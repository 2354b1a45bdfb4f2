io_sources += files('byte_order.c', 'checks.c', 'losses.c', 'photo.c', 'reading.c', 'slab.c')
