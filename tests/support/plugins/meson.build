foreach name : ['faulty', 'showcase']
  shared_module(
    name,
    name + '.c',
    custom_target(input: name + '.cl', output: name + '_kernels.c', command: embed),
    kwargs: plugin_settings,
  )
endforeach
