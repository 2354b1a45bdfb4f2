kernels_of = {
  'careless': ['careless.cl', 'careless.h'],
  'demanding': ['demanding.cl'],
  'faulty': ['faulty.cl'],
  'loader': ['loader.cl'],
  'looper': ['looper.cl'],
  'painter': ['painter.cl'],
  'showcase': ['showcase.cl'],
  'stranger': ['stranger.cl', 'stranger_clash.cl', 'stranger_scale.cl'],
  'sums': ['sums.cl'],
  'varying': ['varying.cl', 'varying_amplify.cl'],
}
foreach name, kernels : kernels_of
  shared_module(
    name,
    name + '.c',
    custom_target(input: kernels, output: name + '.kernels.c', command: embed),
    kwargs: plugin_settings,
  )
endforeach
