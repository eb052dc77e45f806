//! The ways to load a model that the wrapper lacks.

use std::ffi::{CString, c_char};
use std::mem;
use std::path::Path;
use std::ptr::NonNull;

use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as sys;

use crate::ModelOptions;

/// As the main GPU of a model that is not split, this leaves the model with no GPU at all.
pub(crate) const NO_GPU: i32 = -1;

/// Loads a file whose path is not UTF-8, which the wrapper refuses.
pub(crate) fn load_from_any_path(
    path: &Path,
    vocab_only: bool,
    options: ModelOptions,
) -> Option<LlamaModel> {
    // SAFETY: the parameters hold no pointer.
    unsafe { load(path, sys::llama_model_params { vocab_only, ..params(options) }) }
}

/// Loads the shapes of a model's tensors and none of their data, so it must never decode.
///
/// Its vocabulary is only so many blank `tokens`, since building the real one takes most of a load.
pub(crate) fn load_shapes(
    path: &Path,
    options: ModelOptions,
    architecture: &str,
    tokens: usize,
) -> Option<LlamaModel> {
    // SAFETY: all zeros is an override with an empty key, which also ends their list.
    let mut overrides: [sys::llama_model_kv_override; 3] = unsafe { mem::zeroed() };
    let [kind, size, _] = &mut overrides;
    (kind.key, kind.tag) = (field("tokenizer.ggml.model"), sys::LLAMA_KV_OVERRIDE_TYPE_STR);
    kind.__bindgen_anon_1.val_str = field("none");
    size.key = field(&format!("{architecture}.vocab_size"));
    size.tag = sys::LLAMA_KV_OVERRIDE_TYPE_INT;
    size.__bindgen_anon_1.val_i64 = i64::try_from(tokens).ok()?;
    let params = sys::llama_model_params {
        no_alloc: true,
        load_mode: sys::LLAMA_LOAD_MODE_NONE,
        kv_overrides: overrides.as_ptr(),
        ..params(options)
    };
    // SAFETY: the overrides outlive the load, which is all that reads them.
    unsafe { load(path, params) }
}

fn params(options: ModelOptions) -> sys::llama_model_params {
    // SAFETY: this only returns a value.
    let mut params = unsafe { sys::llama_model_default_params() };
    if let Some(layers) = options.gpu_layers {
        params.n_gpu_layers = i32::try_from(layers).unwrap_or(i32::MAX);
    }
    if options.gpu_layers == Some(0) {
        (params.split_mode, params.main_gpu) = (sys::LLAMA_SPLIT_MODE_NONE, NO_GPU);
    }
    params
}

/// # Safety
///
/// Each pointer in `params` must be null or valid.
unsafe fn load(path: &Path, params: sys::llama_model_params) -> Option<LlamaModel> {
    let path = CString::new(path.as_os_str().as_encoded_bytes()).ok()?;
    // SAFETY: the path outlives the call. See `guard::pointer` for the type, which takes over the model.
    unsafe {
        let model = NonNull::new(sys::llama_model_load_from_file(path.as_ptr(), params))?;
        Some(mem::transmute::<NonNull<sys::llama_model>, LlamaModel>(model))
    }
}

/// As much of `text` as leaves room for a final NUL.
fn field(text: &str) -> [c_char; 128] {
    let mut field = [0; 128];
    field[..127].iter_mut().zip(text.bytes()).for_each(|(to, byte)| *to = byte as c_char);
    field
}
