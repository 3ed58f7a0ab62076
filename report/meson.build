subdir('symbolize')
subdir('aggregate')
subdir('text')
subdir('export')
