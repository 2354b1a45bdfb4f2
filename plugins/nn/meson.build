sources = files('concat.c', 'conv2d.c', 'plugin.c', 'relu.c', 'resample.c', 'unet.c')
kernels = files('concat.cl', 'relu.cl', 'resample.cl') + common_nn_kernels
libraries = [common_nn]
