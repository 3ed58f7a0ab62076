#!/bin/sh
# compile.sh CLANG SOURCE OUTPUT DEPFILE SOURCE_ROOT LIBBPF_INCLUDES
# Compiles a BPF program, and writes the object as the bytes of a C array's initializer.
# One object serves every architecture and kernel: libbpf fits it to the kernel's types (CO-RE).
set -eu
clang=$1 source=$2 output=$3 depfile=$4 root=$5 libbpf_includes=$6
object=$output.o

# <linux/bpf.h> needs <asm/types.h>, which Debian keeps in a folder named after the machine.
"$clang" -target bpf -mcpu=v3 -std=gnu11 -ffreestanding -O2 -g -Wall -Wextra -Wno-unused-parameter \
	-I"$root" -idirafter "$libbpf_includes" -idirafter "/usr/include/$(uname -m)-linux-gnu" \
	-ffile-prefix-map="$root"=. -fdebug-compilation-dir=. \
	-MD -MF "$depfile" -MT "$output" -c "$source" -o "$object"
od -An -v -tu1 "$object" | sed 's/[0-9][0-9]*/&,/g' >"$output"
