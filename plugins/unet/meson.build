sources = layer_sources + files('denoise.c', 'exposure.c', 'network.c', 'signal.c', 'unet.c')
kernels = layer_kernels + files('exposure.cl', 'signal.cl', 'source.cl')
