// Spins in leaf, under the root of a goroutine, which Go's unwind tables do not mark.
package main

//go:noinline
func leaf(value uint64) uint64 {
	for i := 0; i < 100000000; i++ {
		value = value*31 + value>>7
	}
	return value
}

func main() {
	println(leaf(1))
}
