// goroutines CASE: spins in Go code, on the runtime's own stack, in the vdso, or in C.
package main

import (
	"os"
	"runtime"
	"time"
)

var sink uint64
var callers [16]uintptr
var cases = map[string]func(){"plain": viaInlined, "system": asksRuntime, "clock": readsClock}

func mix(value uint64) uint64 {
	return value*31 + value>>7 // the hot line
}

//go:noinline
func leaf() {
	value := sink
	for i := 0; i < 1000000; i++ {
		value = mix(value)
	}
	sink = value
}

func inlined() {
	leaf()
}

//go:noinline
func viaInlined() {
	inlined()
}

//go:noinline
func asksRuntime() {
	for i := 0; i < 1000; i++ {
		runtime.Callers(0, callers[:])
	}
}

//go:noinline
func readsClock() {
	for i := 0; i < 1000; i++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

func main() {
	for i := 0; i < 300; i++ {
		cases[os.Args[1]]()
	}
}
