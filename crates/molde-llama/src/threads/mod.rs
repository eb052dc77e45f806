//! How many threads the next forward pass should use.
//!
//! llama.cpp's threads meet hundreds of times in a pass, and spin while they wait. So one thread
//! without a core holds up all the others, and a thread too many is far slower than one too few.
//! Unless the user fixed the count, it therefore follows the cores that are free.

mod scheduler;

use std::thread;
use std::time::{Duration, Instant};

use self::scheduler::Reading;

/// The shortest time over which load is judged. The kernel counts idle time in steps of 10 ms.
const WINDOW: Duration = Duration::from_millis(100);

/// A reading costs more in a process with many threads. This keeps it under 1% of the time.
const WINDOW_PER_READING: u32 = 100;

/// Less than this much of a core is noise from the system's own chores.
const NOISE: f64 = 0.2;

/// What happened over one window. Each figure is in cores, as an average.
#[derive(Debug, Clone, Copy)]
struct Load {
    /// Threads of this process that could run but had no core.
    waiting: f64,
    /// Cores that this process may use and that ran nothing.
    idle: f64,
    /// Threads that were in a pass.
    decoding: f64,
}

/// The policy: give up a thread for each that waits, and take back the cores that lie idle.
fn next_count(count: usize, most: usize, load: Load) -> usize {
    let next = if load.waiting > NOISE {
        count.saturating_sub(load.waiting.ceil() as usize)
    } else {
        count.max((load.decoding + load.idle + NOISE) as usize)
    };
    next.clamp(1, most)
}

pub(crate) struct Threads {
    count: usize,
    most: usize,
    /// `None` where the count is fixed.
    window: Option<Window>,
}

impl Threads {
    pub fn fixed(count: usize) -> Threads {
        Threads { count, most: count, window: None }
    }

    /// Starts at `most`, and stays there on a system that does not tell its load.
    pub fn adaptive(most: usize) -> Threads {
        Threads { window: Window::open(), ..Threads::fixed(most) }
    }

    /// Runs one pass with the count that suits the machine now.
    pub fn run<T>(&mut self, pass: impl FnOnce(usize) -> T) -> T {
        if let Some(load) = self.window.as_mut().and_then(Window::turn_over) {
            self.count = next_count(self.count, self.most, load);
        }
        let start = Instant::now();
        let result = pass(self.count);
        if let Some(window) = &mut self.window {
            window.decoding += start.elapsed() * self.count as u32;
        }
        result
    }
}

struct Window {
    start: Instant,
    least_length: Duration,
    at_start: Reading,
    decoding: Duration,
}

impl Window {
    fn open() -> Option<Window> {
        let start = Instant::now();
        let at_start = Reading::take()?;
        let least_length = (start.elapsed() * WINDOW_PER_READING).clamp(WINDOW, 10 * WINDOW);
        Some(Window { start, least_length, at_start, decoding: Duration::ZERO })
    }

    /// Once the window is long enough, gives its load and begins the next.
    fn turn_over(&mut self) -> Option<Load> {
        if self.start.elapsed() < self.least_length {
            return None;
        }
        let past = std::mem::replace(self, Window::open()?);
        let cores = |time: Duration| time.div_duration_f64(self.start - past.start);
        Some(Load {
            // The sum falls when a thread ends.
            waiting: cores(self.at_start.waiting.saturating_sub(past.at_start.waiting)),
            idle: cores(self.at_start.idle.saturating_sub(past.at_start.idle)),
            decoding: cores(past.decoding),
        })
    }
}

/// A second thread on a core only slows the kernels down, and a container may grant fewer cores.
pub(crate) fn physical_cores() -> usize {
    let granted = thread::available_parallelism().map_or(1, usize::from);
    num_cpus::get_physical().clamp(1, granted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_follows_the_free_cores() {
        for (why, count, most, (waiting, idle, decoding), expected) in [
            ("alone", 2, 2, (0.02, 0.0, 1.95), 2),
            ("alone, with long pauses between passes", 8, 8, (0.0, 3.0, 2.0), 8),
            ("a neighbour arrives", 2, 2, (0.5, 0.0, 2.0), 1),
            ("and stays", 1, 2, (0.01, 0.0, 0.98), 1),
            ("and stays while we rest", 1, 2, (0.0, 1.0, 0.01), 1),
            ("and works half of the time", 1, 2, (0.0, 0.5, 0.98), 1),
            ("and leaves", 1, 2, (0.0, 0.95, 0.97), 2),
            ("and leaves while we rest", 1, 2, (0.0, 1.98, 0.0), 2),
            ("four neighbours on a large machine", 16, 16, (3.2, 0.0, 16.0), 12),
            ("two of them leave", 12, 16, (0.0, 2.0, 11.9), 14),
            ("waiting counts even beside idle cores", 4, 4, (0.6, 1.0, 4.0), 3),
            ("never fewer than one", 1, 2, (2.5, 0.0, 1.0), 1),
            ("hyperthreads are no cores", 4, 4, (0.0, 4.0, 4.0), 4),
        ] {
            let load = Load { waiting, idle, decoding };
            assert_eq!(next_count(count, most, load), expected, "{why}");
        }
    }
}
