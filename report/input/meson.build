sources += files(
  'chosen_traces.c',
  'filter.c',
  'frame_choice.c',
  'frame_switch.c',
  'heap_replay.c',
  'heap_samples.c',
  'input.c',
  'recording_time.c',
  'threads.c',
  'time_range.c',
  'whole_waits.c',
)
