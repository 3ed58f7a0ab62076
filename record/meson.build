subdir('events')
