executable('soften', 'soften.c', dependencies: clfilter_io)
executable('frames', 'frames.c', dependencies: clfilter)
subdir('plugin')
