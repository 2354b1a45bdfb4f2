sources = files('denoise.c', 'exposure.c', 'guides.c', 'record.c', 'reference.c', 'source.c')
kernels = files('exposure.cl', 'shared.h', 'signal.cl', 'source.cl')
kernels += common_nn_kernels + common_srgb_kernels
libraries = [common_nn]
