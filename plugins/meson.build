# Each folder sets `sources` and `kernels`. The modules are built here, so that they share a folder.
plugins = []
foreach name : ['convolution', 'demosaic', 'nlm', 'nn', 'pixel', 'separable', 'unet']
  subdir(name)
  plugins += shared_module(
    name,
    sources,
    custom_target(input: kernels, output: name + '_kernels.c', command: embed),
    kwargs: plugin_settings,
    install: true,
    install_dir: plugin_install_dir,
  )
  install_data(kernels, install_dir: plugin_install_dir / name)
endforeach
