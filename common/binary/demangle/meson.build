sources += files('demangle.c', 'd_names.c', 'llvm.c', 'ocaml_names.c')
dependencies += cc.find_library('iberty', has_headers: 'libiberty/demangle.h')

# LLVM 18 was the first to read the C++20 manglings that it writes.
llvm_archive = ''
foreach version : ['23', '22', '21', '20', '19', '18']
  foreach folder : ['/usr/lib/llvm-@0@/lib', '/usr/lib64/llvm@0@/lib64']
    path = folder.format(version) / 'libLLVMDemangle.a'
    if llvm_archive == '' and import('fs').exists(path)
      llvm_archive = path
    endif
  endforeach
endforeach
cxx_runtime = cc.find_library('supc++', static: true, required: false)
have_llvm_demangle = get_option('llvm_demangle').require(
  llvm_archive != '' and cxx_runtime.found() and not meson.is_cross_build(),
  error_message: 'it needs libLLVMDemangle.a of LLVM 18 or later, and libsupc++.a',
).allowed()
config.set10('HAVE_LLVM_DEMANGLE', have_llvm_demangle)
if have_llvm_demangle
  # A copy that allocates through llvm.c, which can then stop it at a limit.
  limited_archive = custom_target(
    input: llvm_archive,
    output: 'libLLVMDemangle-limited.a',
    command: [
      find_program('objcopy'),
      ['--redefine-sym', 'malloc=llvm_demangle_malloc'],
      ['--redefine-sym', 'realloc=llvm_demangle_realloc'],
      ['--redefine-sym', 'free=llvm_demangle_free'],
      ['@INPUT@', '@OUTPUT@'],
    ],
  )
  dependencies += [declare_dependency(link_with: limited_archive), cxx_runtime]
endif
