subdir('elf')
subdir('dwarf')
subdir('unwind')
