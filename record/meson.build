subdir('events')
subdir('target')
subdir('region')
subdir('stat')
