sources = files('blocks.c', 'join.c', 'label.c', 'record.c', 'reference.c')
kernels = files(
  'faces.cl',
  'merge.cl',
  'merge_inside.cl',
  'number.cl',
  'pack.cl',
  'shared.h',
  'words.cl',
)
