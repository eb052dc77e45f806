//! How many threads a model should run on.
//!
//! llama.cpp's threads meet hundreds of times in a pass, and spin while they wait. So one thread
//! without a core holds up all the others, and a thread too many is far slower than one too few.
//! The count is therefore that of the cores which other work left free while the model loaded.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};
use std::{fs, thread};

/// The unit of `/proc/stat`.
const TICK: Duration = Duration::from_millis(10);

/// In less time, too few ticks pass to judge by.
const SHORTEST_WATCH: Duration = Duration::from_millis(80);

/// A core counts as free if the system's own chores take no more of it than this.
const NOISE: f64 = 0.35;

/// Runs `work`, and counts the cores that were free meanwhile. A system that does not tell, as only
/// Linux does, is taken to be idle.
pub(crate) fn free_during<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let (start, before) = (Instant::now(), unclaimed_time());
    let result = work();
    let unclaimed =
        unclaimed_time().zip(before).map(|(after, before)| after.saturating_sub(before));
    // A second thread on a core only slows the kernels down, and a container may grant fewer cores.
    let granted = thread::available_parallelism().map_or(1, usize::from);
    (result, count_free(num_cpus::get_physical().clamp(1, granted), unclaimed, start.elapsed()))
}

fn count_free(cores: usize, unclaimed: Option<Duration>, elapsed: Duration) -> usize {
    let Some(unclaimed) = unclaimed.filter(|_| elapsed >= SHORTEST_WATCH) else { return cores };
    ((unclaimed.div_duration_f64(elapsed) + NOISE) as usize).clamp(1, cores)
}

/// A running total of the time in which the cores that this thread may use were idle, or its own.
fn unclaimed_time() -> Option<Duration> {
    let read = |path| fs::read_to_string(path).ok();
    let own = read("/proc/thread-self/schedstat")?.split(' ').next()?.parse().ok()?;
    let idle = idle_time(&read("/proc/thread-self/status")?, &read("/proc/stat")?)?;
    Some(idle + Duration::from_nanos(own))
}

fn idle_time(status: &str, stat: &str) -> Option<Duration> {
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?;
    let allowed: Vec<_> = allowed.trim().split(',').map(range).collect::<Option<_>>()?;
    let ticks = stat.lines().filter_map(|line| {
        // `cpuN user nice system idle iowait ...`; the line of totals has no N.
        let (core, counts) = line.strip_prefix("cpu")?.split_once(' ')?;
        core.parse().ok().filter(|core| allowed.iter().any(|range| range.contains(core)))?;
        counts.split(' ').skip(3).take(2).map(|it| it.parse::<u64>().ok()).sum::<Option<u64>>()
    });
    Some(Duration::from_millis(ticks.sum::<u64>() * TICK.as_millis() as u64))
}

/// `4` or `4-7`.
fn range(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_is_that_of_the_free_cores() {
        for (why, cores, unclaimed, elapsed, expected) in [
            ("alone", 2, Some(390), 200, 2),
            ("beside a busy process", 2, Some(205), 200, 1),
            ("beside one that works half of the time", 2, Some(300), 200, 1),
            ("four neighbours on a large machine", 16, Some(2400), 200, 12),
            ("never fewer than one", 2, Some(20), 200, 1),
            ("hyperthreads are no cores", 4, Some(1600), 200, 4),
            ("too short to judge", 4, Some(0), 5, 4),
            ("the system does not tell", 4, None, 200, 4),
        ] {
            let (unclaimed, elapsed) =
                (unclaimed.map(Duration::from_millis), Duration::from_millis(elapsed));
            assert_eq!(count_free(cores, unclaimed, elapsed), expected, "{why}");
        }
    }

    #[test]
    fn only_the_allowed_cores_count_as_idle() {
        let stat = "cpu  27 0 27 7000 111 0\ncpu0 9 0 9 1000 1 0\ncpu1 9 0 9 2000 10 0\n\
                    cpu2 9 0 9 4000 100 0\nintr 5 5 5 5 5 5\n";
        for (allowed, ticks) in [("0-2", 7111), ("1", 2010), ("0,2-63", 5101)] {
            let status = format!("Name:\tmolde\nCpus_allowed_list:\t{allowed}\n");
            assert_eq!(idle_time(&status, stat), Some(TICK * ticks), "{allowed}");
        }
    }
}
