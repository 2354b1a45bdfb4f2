executable('soften', 'soften.c', dependencies: clfilter_io)
executable('frames', 'frames.c', dependencies: clfilter)
executable('camera', 'camera.c', dependencies: clfilter)
executable('renderer', 'renderer.c', dependencies: [clfilter, opencl])
