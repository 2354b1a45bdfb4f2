core_sources += files(
  'judge.c',
  'miniature.c',
  'mode.c',
  'verdicts.c',
  'verify.c',
)
