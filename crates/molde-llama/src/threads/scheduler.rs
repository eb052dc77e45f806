//! What Linux's scheduler has counted so far. Other systems give no reading.

use std::fs;
use std::ops::RangeInclusive;
use std::time::Duration;

/// The unit of `/proc/stat`.
const TICK_MILLISECONDS: u64 = 10;

/// Running totals: only the difference between two readings means anything.
pub(super) struct Reading {
    /// The time that this process's threads have spent ready to run, without a core.
    pub waiting: Duration,
    /// The time that the cores which this thread may use have been idle.
    pub idle: Duration,
}

impl Reading {
    pub fn take() -> Option<Reading> {
        let threads = fs::read_dir("/proc/self/task").ok()?.flatten();
        let waits = threads.filter_map(|thread| {
            let counts = fs::read_to_string(thread.path().join("schedstat")).ok()?;
            counts.split(' ').nth(1)?.parse().ok().map(Duration::from_nanos)
        });
        let waiting = waits.sum();
        let status = fs::read_to_string("/proc/thread-self/status").ok()?;
        Some(Reading {
            waiting,
            idle: idle_time(&status, &fs::read_to_string("/proc/stat").ok()?)?,
        })
    }
}

fn idle_time(status: &str, stat: &str) -> Option<Duration> {
    let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"))?;
    let allowed: Vec<_> = allowed.trim().split(',').map(range).collect::<Option<_>>()?;
    let ticks = stat.lines().filter_map(|line| {
        // `cpuN user nice system idle iowait ...`; the line of totals has no N.
        let (core, counts) = line.strip_prefix("cpu")?.split_once(' ')?;
        core.parse().ok().filter(|core| allowed.iter().any(|range| range.contains(core)))?;
        counts
            .split(' ')
            .skip(3)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().ok())
            .sum::<Option<u64>>()
    });
    Some(Duration::from_millis(ticks.sum::<u64>() * TICK_MILLISECONDS))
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
    fn only_the_allowed_cores_count_as_idle() {
        let stat = "cpu  27 0 27 7000 111 0\ncpu0 9 0 9 1000 1 0\ncpu1 9 0 9 2000 10 0\n\
                    cpu2 9 0 9 4000 100 0\nintr 5 5 5 5 5 5\n";
        for (allowed, ticks) in [("0-2", 7111), ("1", 2010), ("0,2-63", 5101)] {
            let status = format!("Name:\tmolde\nCpus_allowed_list:\t{allowed}\n");
            let expected = Duration::from_millis(10 * ticks);
            assert_eq!(idle_time(&status, stat), Some(expected), "{allowed}");
        }
    }

    #[test]
    fn linux_gives_a_reading() {
        assert_eq!(Reading::take().is_some(), cfg!(target_os = "linux"));
    }
}
