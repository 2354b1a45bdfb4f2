foreach fault : ['NO_EXPORT', 'WRONG_ABI', 'BAD_DEFAULT', 'MISSING_SOURCE', 'NONE_BUT_NEWER']
  shared_module(fault.to_lower(), 'broken.c', c_args: '-D' + fault, kwargs: plugin_settings)
endforeach
