//! The CPU kernels: linked in, or with `dynamic-backends` a module that is chosen at run time.
//!
//! Left to itself, llama.cpp would load modules from the current directory, from the folder that it
//! was built in, and from `GGML_BACKEND_PATH`. It looks nowhere once it has been given one.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::{CString, c_int};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;
use llama_cpp_sys_2 as sys;

use super::{explained, guard, log};
use crate::LoadError;

pub(super) const ARE_MODULES: bool = cfg!(feature = "dynamic-backends");

static MODULE: OnceLock<Library> = OnceLock::new();

/// A function of the kernels, unless they are yet to be loaded. `$type` must be its type.
macro_rules! kernel_function {
    ($name:ident: $type:ty) => {
        if $crate::ffi::kernels::ARE_MODULES {
            // SAFETY: the other branch holds the type to the function's declaration.
            unsafe { $crate::ffi::kernels::look_up::<$type>(stringify!($name)) }
        } else {
            Some(llama_cpp_sys_2::$name as $type)
        }
    };
}
pub(super) use kernel_function;

/// # Safety
///
/// `Function` must be the type of the function that has this name.
pub(super) unsafe fn look_up<Function: Copy>(name: &str) -> Option<Function> {
    // SAFETY: the caller vouches for the type, and the module is never unloaded.
    unsafe { MODULE.get()?.get::<Function>(name.as_bytes()) }.ok().map(|function| *function)
}

pub(crate) fn has_kernels() -> bool {
    !ARE_MODULES || MODULE.get().is_some()
}

/// Loads the best kernels for this CPU from `folder`, and from nowhere else.
///
/// A build with the feature `dynamic-backends` must call it before it loads a model. In any other,
/// and after it has once succeeded, it does nothing. The folder's modules are run, so it must be
/// as trusted as the program itself.
pub fn load_kernels(folder: &Path) -> Result<(), LoadError> {
    if has_kernels() {
        return Ok(());
    }
    let failure = |reason| LoadError::NoKernels(format!("{}: {reason}", folder.display()));
    let (path, module) = best_module(folder).map_err(failure)?;
    let path = CString::new(path.into_os_string().into_encoded_bytes());
    let path = path.map_err(|error| failure(error.to_string()))?;
    guard::install_hooks(log::receive);
    // SAFETY: the path is a C string, and names a module that can run on this CPU.
    let register = || Some(unsafe { sys::ggml_backend_load(path.as_ptr()) });
    explained(|| register().filter(|backend| !backend.is_null())).map_err(failure)?;
    MODULE.get_or_init(|| module);
    Ok(())
}

/// Each module scores itself for this CPU, with zero if it cannot run here.
fn best_module(folder: &Path) -> Result<(PathBuf, Library), String> {
    let prefix = format!("{DLL_PREFIX}ggml-cpu-");
    let (mut best, mut best_score) = (Err("no module suits this CPU".to_owned()), 0);
    for file in fs::read_dir(folder).map_err(|error| error.to_string())?.flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        if !name.starts_with(&prefix) || !name.ends_with(DLL_SUFFIX) {
            continue;
        }
        // SAFETY: llama.cpp builds these modules to be opened and scored on any CPU.
        let scored = unsafe { Library::new(file.path()) }.and_then(|module| {
            // SAFETY: that is this function's type, and it only reads the CPU's flags.
            let score = unsafe { module.get::<extern "C" fn() -> c_int>(b"ggml_backend_score") }?();
            Ok((score, module))
        });
        match scored {
            Ok((score, module)) if score > best_score => {
                (best, best_score) = (Ok((file.path(), module)), score);
            }
            Err(error) if best.is_err() => best = Err(error.to_string()),
            _ => {}
        }
    }
    best
}
