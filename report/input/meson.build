sources += files(
  'filter.c',
  'frame_choice.c',
  'frame_switch.c',
  'input.c',
  'threads.c',
  'time_range.c',
  'whole_waits.c',
)
