# Each folder sets `sources` and `kernels`. The modules are built here, so that they share a folder.
plugins = []
names = [
  'bilateral',
  'convolution',
  'demosaic',
  'expr',
  'median',
  'nlm',
  'nn',
  'pixel',
  'separable',
  'unet',
]
foreach name : names
  subdir(name)
  plugins += shared_module(
    name,
    sources,
    custom_target(input: kernels, output: name + '.kernels.c', command: embed),
    kwargs: plugin_settings,
    install: true,
    install_dir: plugin_install_dir,
  )
  install_data(kernels, install_dir: plugin_install_dir / name)
endforeach
