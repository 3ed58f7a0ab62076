sources += files(
  'filter.c',
  'frame_choice.c',
  'frame_switch.c',
  'heap_replay.c',
  'heap_samples.c',
  'input.c',
  'threads.c',
  'time_range.c',
  'whole_waits.c',
)
