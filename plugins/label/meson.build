sources = files('blocks.c', 'join.c', 'label.c', 'record.c', 'reference.c')
kernels = files(
  'contacts.cl',
  'faces.cl',
  'link.cl',
  'merge.cl',
  'merge_inside.cl',
  'number.cl',
  'pack.cl',
  'shared.h',
  'trees.cl',
  'words.cl',
)
