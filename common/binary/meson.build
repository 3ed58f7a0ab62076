subdir('demangle')
subdir('elf')
subdir('dwarf')
subdir('unwind')
