subdir('events')
subdir('target')
