core_sources += files(
  'executor.c',
  'fallback.c',
  'transfer_slots.c',
)
