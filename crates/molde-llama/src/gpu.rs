//! The GPUs that models can run on. Without one, llama.cpp falls back to the CPU and only logs it.

use std::fmt;

use llama_cpp_2::LlamaBackendDeviceType::{Gpu as Discrete, IntegratedGpu};
use llama_cpp_2::list_llama_ggml_backend_devices;

use crate::memory::Megabytes;
use crate::{BuildInfo, ffi};

/// A GPU that this build can use. It prints as its name and its memory.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gpu {
    /// What its maker calls it.
    pub name: String,
    /// Its memory in bytes, or zero if it does not tell.
    pub total_memory: u64,
    /// How much of that is free.
    pub free_memory: u64,
}

/// Why models run on the CPU.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoGpu {
    /// The build is for the CPU alone.
    #[error("this build has no GPU backend")]
    NotBuiltIn,
    /// The build has a GPU backend, which has no device.
    #[error("this build's {backend} backend found no GPU: {reason}")]
    NotFound {
        /// Such as `cuda`.
        backend: String,
        /// What llama.cpp said, such as that the driver is too old.
        reason: String,
    },
}

impl Gpu {
    /// The GPUs that a model's layers go to, of which there is at least one.
    pub fn find() -> Result<Vec<Gpu>, NoGpu> {
        let build = BuildInfo::current();
        if build.gpu_backends.is_empty() {
            return Err(NoGpu::NotBuiltIn);
        }
        let not_found =
            |reason| NoGpu::NotFound { backend: build.gpu_backends.join(" or "), reason };
        build.check_cpu().map_err(|error| not_found(error.to_string()))?;
        let reason = ffi::start_up_error().unwrap_or("the driver lists none");
        let devices = list_llama_ggml_backend_devices();
        let of_kind = |kind| {
            let gpus = devices.iter().filter(|it| it.device_type == kind).map(|device| Gpu {
                name: device.description.clone(),
                total_memory: device.memory_total as u64,
                free_memory: device.memory_free as u64,
            });
            Some(Vec::from_iter(gpus)).filter(|gpus| !gpus.is_empty())
        };
        // llama.cpp takes an integrated one only where there is no other.
        let gpus = of_kind(Discrete).or_else(|| of_kind(IntegratedGpu));
        gpus.ok_or_else(|| not_found(reason.to_owned()))
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (free, total) = (Megabytes(self.free_memory), Megabytes(self.total_memory));
        write!(f, "{} ({free} free of {total})", self.name)
    }
}
