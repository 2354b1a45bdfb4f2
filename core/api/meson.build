core_sources += files(
  'apply.c',
  'buffer.c',
  'buffer_copy.c',
  'check_images.c',
  'check_numbers.c',
  'context.c',
  'filters.c',
  'plan.c',
  'run.c',
  'submit.c',
)
