// A generic method with a call inlined into it. It is read, but never run.
struct Mixer<T>(T);

#[inline(always)]
fn scramble(value: u64) -> u64 {
    value.rotate_left(7) ^ (value >> 3)
}

impl<T: Into<u64> + Copy> Mixer<T> {
    #[inline(never)]
    fn mix(&self) -> u64 {
        scramble(self.0.into())
    }
}

fn main() {
    std::process::exit(Mixer(std::env::args().count() as u32).mix() as i32);
}
