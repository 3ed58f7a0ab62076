// Allocates through Rust's default allocator, mostly from within its standard library.

// Keeps the compiler from knowing the value, or from doing without it.
#[inline(always)]
fn used<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

#[inline(never)]
fn make_vector() {
    used(vec![1u8; used(3000)]);
}

#[inline(never)]
fn grow_vector() {
    let mut grows: Vec<u64> = Vec::new();
    for i in 0..used(16) {
        grows.push(i);
    }
    used(grows);
}

#[inline(never)]
fn leak_box() {
    used(Box::leak(Box::new([0u8; 700])));
}

fn main() {
    for _ in 0..10 {
        make_vector();
        grow_vector();
        leak_box();
    }
}
