//! The instruction sets that llama.cpp's kernels were compiled with, and whether this CPU has them.
//!
//! Each `ggml_cpu_has_*` function is, despite its name, a constant of the build. So it can be
//! called on any CPU, unlike `llama_print_system_info`, which starts the kernels first.

/// An instruction set that the kernels use.
pub(crate) struct Feature {
    pub name: &'static str,
    pub is_present: bool,
}

#[allow(unused_macros, reason = "other architectures have no list")]
macro_rules! features {
    ($detect:ident: $($name:tt => $is_used:ident),* $(,)?) => {
        [$((
            super::kernels::kernel_function!($is_used: unsafe extern "C" fn() -> std::ffi::c_int),
            $name,
            std::arch::$detect!($name),
        )),*]
            .into_iter()
            // SAFETY: these functions take nothing and return a constant.
            .filter(|&(is_used, ..)| is_used.is_some_and(|is_used| unsafe { is_used() } != 0))
            .map(|(_, name, is_present)| Feature { name, is_present })
            .collect()
    };
}

#[cfg(target_arch = "x86_64")]
pub(crate) fn kernel_features() -> Vec<Feature> {
    features!(is_x86_feature_detected:
        "ssse3" => ggml_cpu_has_ssse3,
        "avx" => ggml_cpu_has_avx,
        "avx2" => ggml_cpu_has_avx2,
        "fma" => ggml_cpu_has_fma,
        "f16c" => ggml_cpu_has_f16c,
        "bmi2" => ggml_cpu_has_bmi2,
        "avxvnni" => ggml_cpu_has_avx_vnni,
        "avx512f" => ggml_cpu_has_avx512,
        "avx512vbmi" => ggml_cpu_has_avx512_vbmi,
        "avx512vnni" => ggml_cpu_has_avx512_vnni,
        "avx512bf16" => ggml_cpu_has_avx512_bf16,
    )
}

#[cfg(target_arch = "aarch64")]
pub(crate) fn kernel_features() -> Vec<Feature> {
    features!(is_aarch64_feature_detected:
        "neon" => ggml_cpu_has_neon,
        "dotprod" => ggml_cpu_has_dotprod,
        "i8mm" => ggml_cpu_has_matmul_int8,
        "sve" => ggml_cpu_has_sve,
    )
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) fn kernel_features() -> Vec<Feature> {
    Vec::new()
}
