//! Gathers llama.cpp's shared libraries where maturin looks for them, if the build has any.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variables = ["DEP_LLAMA_ROOT", "DEP_LLAMA_BACKENDS_DIR", "OUT_DIR"].map(env::var_os);
    let [Some(llama), Some(kernels), Some(out)] = variables else { return Ok(()) };
    if !env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        return Err(io::Error::other("the wheel of molde-llm can be built only for Linux"));
    }
    let folders = [Path::new(&llama).join("lib"), Path::new(&llama).join("lib64"), kernels.into()];
    for file in folders.iter().flat_map(fs::read_dir).flatten() {
        let file = file?;
        if file.path().extension().is_some_and(|extension| extension == "so") {
            fs::copy(file.path(), Path::new(&out).join(file.file_name()))?;
        }
    }
    // An RPATH, unlike a RUNPATH, comes before `LD_LIBRARY_PATH`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib");
    Ok(())
}
