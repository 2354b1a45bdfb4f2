shared_library('cuda', 'driver.c', soversion: 1, c_args: '-Wno-missing-prototypes')
