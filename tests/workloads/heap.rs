// Allocates through Rust's default allocator, mostly from within its standard library.
use std::hint::black_box;

#[inline(never)]
fn make_vector() {
    black_box(vec![1u8; black_box(3000)]);
}

#[inline(never)]
fn grow_vector() {
    let mut grows: Vec<u64> = Vec::new();
    for i in 0..black_box(16) {
        grows.push(i);
    }
    black_box(grows);
}

#[inline(never)]
fn leak_box() {
    black_box(Box::leak(Box::new([0u8; 700])));
}

fn main() {
    for _ in 0..10 {
        make_vector();
        grow_vector();
        leak_box();
    }
}
