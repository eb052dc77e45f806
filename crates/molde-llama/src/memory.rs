//! Whether a model fits in the memory that is free.
//!
//! A system that overcommits grants any amount, and kills the process when it is touched. So this is
//! asked first. Mapped weights never cause that: what does not fit is read from the file again.

use std::fmt;

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Gpu;

/// The bytes that a model and its context take.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryNeed {
    /// Weights that are read in place, from the system's cache of the file.
    pub mapped: u64,
    /// Weights that are copied into a layout which this CPU reads faster.
    pub repacked: u64,
    /// The KV cache, any recurrent state and the buffers of a pass, in main memory.
    pub context: u64,
    /// All that goes to the GPUs.
    pub gpu: u64,
}

/// What a model needs, and there is not. Each figure is in bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Shortage {
    /// The process would be killed.
    #[error(
        "the model needs {} of memory, {} of it for the context, and {} are free",
        Megabytes(need.main()), Megabytes(need.context), Megabytes(*free)
    )]
    Main {
        /// What the model takes.
        need: MemoryNeed,
        /// What the system, and any container, leaves to this process.
        free: u64,
    },
    /// The load would fail.
    #[error("the model needs {} on the GPU, and {} are free", Megabytes(*need), Megabytes(*free))]
    Gpu {
        /// What the model takes there.
        need: u64,
        /// What all GPUs have free together.
        free: u64,
    },
    /// The model would run, but read from the disk as it does.
    #[error(
        "the model needs {} of memory and {} are free, so it may run very slowly",
        Megabytes(*need), Megabytes(*free)
    )]
    Paging {
        /// What the model takes in main memory.
        need: u64,
        /// What the system, and any container, leaves to this process.
        free: u64,
    },
}

impl Shortage {
    /// Whether the model cannot run at all.
    pub fn is_fatal(&self) -> bool {
        !matches!(self, Shortage::Paging { .. })
    }
}

impl MemoryNeed {
    /// All that is in main memory.
    pub fn main(&self) -> u64 {
        self.mapped.saturating_add(self.repacked).saturating_add(self.context)
    }

    /// What this machine lacks at present. Where it does not tell, nothing.
    pub fn shortage(&self) -> Option<Shortage> {
        let gpus = (self.gpu > 0).then(Gpu::find).and_then(Result::ok);
        let gpus = gpus.filter(|gpus| gpus.iter().all(|gpu| gpu.total_memory > 0));
        self.shortage_in(Room::now(), gpus.map(|it| it.iter().map(|gpu| gpu.free_memory).sum()))
    }

    fn shortage_in(&self, room: Option<Room>, on_gpus: Option<u64>) -> Option<Shortage> {
        if let Some(free) = on_gpus.filter(|&free| free < self.gpu) {
            return Some(Shortage::Gpu { need: self.gpu, free });
        }
        let Room { free, utmost } = room?;
        if self.repacked.saturating_add(self.context) > utmost {
            return Some(Shortage::Main { need: *self, free });
        }
        (self.main() > free).then_some(Shortage::Paging { need: self.main(), free })
    }
}

/// The main memory that this process could still take.
#[derive(Clone, Copy)]
struct Room {
    free: u64,
    /// With swapping.
    utmost: u64,
}

impl Room {
    fn now() -> Option<Room> {
        let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
        system.refresh_memory();
        let only_own = ProcessesToUpdate::Some(&[own]);
        system.refresh_processes_specifics(only_own, false, ProcessRefreshKind::nothing());
        // A cgroup's own count of what is free leaves out the cached files, which it would give up.
        let cgroup = system.process(own).and_then(|process| process.cgroup_limits());
        let in_cgroup = cgroup.map_or(u64::MAX, |it| it.total_memory.saturating_sub(it.rss));
        let free = system.available_memory().min(in_cgroup);
        // Other systems grow their swap as it is needed.
        let utmost = if cfg!(target_os = "linux") { free } else { system.total_memory() };
        (system.total_memory() > 0).then_some(Room { free, utmost: utmost + system.free_swap() })
    }
}

pub(crate) struct Megabytes(pub u64);

impl fmt::Display for Megabytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} MB", self.0.div_ceil(1_000_000))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn this_machine_has_some_room_but_not_an_exabyte() {
        let is_fatal = |context| {
            MemoryNeed { context, ..MemoryNeed::default() }.shortage().map(|it| it.is_fatal())
        };
        assert_eq!([1, 1 << 60].map(is_fatal), [None, Some(true)]);
    }

    #[test]
    fn only_what_cannot_be_read_again_is_fatal() {
        let need = MemoryNeed { mapped: 50, repacked: 20, context: 10, gpu: 5 };
        let room = |free, utmost| Some(Room { free, utmost });
        let paging = |free| Some(Shortage::Paging { need: 80, free });
        for (why, room, on_gpus, expected) in [
            ("all fits", room(80, 80), Some(5), None),
            ("the file does not", room(30, 30), None, paging(30)),
            ("the rest needs swap", room(10, 30), None, paging(10)),
            ("there is none", room(29, 29), None, Some(Shortage::Main { need, free: 29 })),
            ("a full GPU", room(80, 80), Some(4), Some(Shortage::Gpu { need: 5, free: 4 })),
            ("a system that does not tell", None, None, None),
        ] {
            assert_eq!(need.shortage_in(room, on_gpus), expected, "{why}");
        }
    }
}
