//! Compiles the C++ in `src/ffi/` against the llama.cpp that `llama-cpp-sys-2` has just built.

use std::env;
use std::path::Path;

fn main() {
    const SOURCES: [&str; 2] = ["src/ffi/guard.cpp", "src/ffi/sizes.cpp"];
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    let llama = env::var_os("DEP_LLAMA_ROOT").expect("llama-cpp-sys-2 says where it installed");
    let headers = Path::new(&llama).join("include");
    let mut build = cc::Build::new();
    if build.get_compiler().is_like_msvc() {
        // By default MSVC takes it that no `extern "C"` function throws.
        build.flag("/EHs");
    }
    build.cpp(true).std("c++17").include(headers).files(SOURCES).compile("molde_guard");
}
