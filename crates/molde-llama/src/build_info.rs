//! What this build of llama.cpp is, and whether this CPU can run it.

use std::fmt;

use molde_models::Precision;

use crate::{LoadError, ffi};

/// llama.cpp comes without its commit, so the release of the crate that holds it names the source.
const BINDINGS: &str = "llama-cpp-2 0.1.161";

/// A description of the llama.cpp inside this program. It prints as a few `name: value` lines.
///
/// ```
/// let build = molde_llama::BuildInfo::current();
/// build.check_cpu()?;
/// assert!(build.to_string().starts_with("llama.cpp: "));
/// # Ok::<(), molde_llama::LoadError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildInfo {
    /// llama.cpp's version, and the release of the crate that it came in.
    pub llama_cpp: String,
    /// The instruction sets that the CPU kernels use, such as `avx2`. With none, they are slow.
    pub cpu_features: Vec<&'static str>,
    /// Those of them that this CPU lacks. No model loads unless this is empty.
    pub missing_cpu_features: Vec<&'static str>,
    /// The GPU backends that are built in: `cuda`, `metal` or `vulkan`.
    pub gpu_backends: Vec<&'static str>,
}

impl BuildInfo {
    /// Describes this build. It runs no kernel code, so it works on any CPU.
    pub fn current() -> BuildInfo {
        let features = ffi::kernel_features();
        let missing = features.iter().filter(|feature| !feature.is_present);
        let backends = [
            ("cuda", cfg!(feature = "cuda")),
            ("metal", cfg!(target_os = "macos")),
            ("vulkan", cfg!(feature = "vulkan")),
        ];
        BuildInfo {
            llama_cpp: format!("{} ({BINDINGS})", ffi::version()),
            cpu_features: features.iter().map(|feature| feature.name).collect(),
            missing_cpu_features: missing.map(|feature| feature.name).collect(),
            gpu_backends: backends.iter().filter_map(|&(name, on)| on.then_some(name)).collect(),
        }
    }

    /// The precision that reads fastest here, of those that cost no accuracy. On a GPU, memory
    /// counts for more. `molde-bench passes` measures each.
    pub fn fastest_precision(&self) -> Precision {
        let has_kernel = self.cpu_features.contains(&"avx512bf16") && self.gpu_backends.is_empty();
        if has_kernel { Precision::Bf16 } else { Precision::Q8 }
    }

    /// The error that loading any model would give on this CPU. Ask before a long download.
    pub fn check_cpu(&self) -> Result<(), LoadError> {
        if !ffi::has_kernels() {
            Err(LoadError::NoKernels("`load_kernels` has not been called".to_owned()))
        } else if self.missing_cpu_features.is_empty() {
            Ok(())
        } else {
            Err(LoadError::UnsupportedCpu { missing: self.missing_cpu_features.clone() })
        }
    }
}

impl fmt::Display for BuildInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NO_SIMD: &str = "none, so models run slowly \
            (SOURCE_DATE_EPOCH and cross builds turn them off; see docs/models.md)";
        let list = |names: &[&str], none: &str| match names {
            [] => none.to_owned(),
            _ => names.join(" "),
        };
        writeln!(f, "llama.cpp: {}", self.llama_cpp)?;
        writeln!(f, "CPU features: {}", list(&self.cpu_features, NO_SIMD))?;
        if !self.missing_cpu_features.is_empty() {
            writeln!(f, "missing on this CPU: {}", self.missing_cpu_features.join(" "))?;
        }
        write!(f, "GPU backends: {}", list(&self.gpu_backends, "none"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_release_that_the_manifest_pins() {
        let (name, version) = BINDINGS.split_once(' ').unwrap();
        let pin = format!("{name} = {{ version = \"={version}\"");
        let manifest = include_str!("../Cargo.toml");
        assert!(manifest.contains(&pin), "{pin}");
    }

    #[test]
    fn says_what_is_wrong_with_a_build() {
        let here = BuildInfo::current();
        let old_cpu = BuildInfo { missing_cpu_features: vec!["avx2", "fma"], ..here.clone() };
        assert!(old_cpu.to_string().contains("\nmissing on this CPU: avx2 fma\n"), "{old_cpu}");
        let message = old_cpu.check_cpu().unwrap_err().to_string();
        assert!(message.starts_with("this CPU lacks avx2, fma"), "{message}");

        let no_simd = BuildInfo { cpu_features: Vec::new(), ..here };
        assert!(no_simd.to_string().contains("SOURCE_DATE_EPOCH"), "{no_simd}");
    }
}
