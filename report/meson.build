subdir('symbolize')
subdir('aggregate')
subdir('text')
