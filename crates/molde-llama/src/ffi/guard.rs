//! The Rust side of `guard.cpp`, which turns llama.cpp's aborts and exceptions into failures.

use std::ffi::{c_char, c_void};
use std::ptr;

use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as sys;

use super::explained;
use super::kernels::kernel_function;
use crate::TokenId;

type Log = unsafe extern "C" fn(sys::ggml_log_level, *const c_char, *mut c_void);
type TraitsOf = unsafe extern "C" fn(sys::ggml_type) -> *const sys::ggml_type_traits_cpu;

unsafe extern "C" {
    fn molde_install_hooks(log: Log);
    safe fn molde_set_throwing_aborts(is_on: bool);
    fn molde_try_model(model: *mut sys::llama_model, traits_of: TraitsOf) -> bool;
    fn molde_tokenize(
        model: *const sys::llama_model,
        text: *const c_char,
        length: i32,
        ids: *mut sys::llama_token,
        capacity: i32,
    ) -> i32;
}

unsafe extern "C-unwind" {
    fn molde_catch(call: unsafe extern "C-unwind" fn(*mut c_void), data: *mut c_void);
}

pub(super) fn install_hooks(log: Log) {
    // SAFETY: the callback lives for ever, and is given no user data.
    unsafe { molde_install_hooks(log) }
}

/// Runs a call during which a failed assertion on this thread throws. Something must catch that:
/// llama.cpp does while it loads a model and while it makes a context.
pub(crate) fn with_throwing_aborts<T>(call: impl FnOnce() -> T) -> T {
    molde_set_throwing_aborts(true);
    let result = call();
    molde_set_throwing_aborts(false);
    result
}

/// Runs a call of the wrapper's `decode`, and gives `None` if llama.cpp throws.
///
/// The exception passes the wrapper's frame, whose bindings do not declare that it may. Rust
/// promises nothing for that, with or without this handler. That frame has nothing to drop, and
/// a test holds this build to the outcome.
pub(crate) fn catching<T>(mut call: impl FnMut() -> T) -> Option<T> {
    unsafe extern "C-unwind" fn run(data: *mut c_void) {
        // SAFETY: `data` is the `step` below, which is alive and is not used meanwhile.
        unsafe { (*data.cast::<&mut dyn FnMut()>())() }
    }
    let mut result = None;
    let mut step: &mut dyn FnMut() = &mut || result = Some(call());
    // SAFETY: `run` is called once, before this returns, with the type that it expects.
    unsafe { molde_catch(run, ptr::from_mut(&mut step).cast()) };
    result
}

/// Decodes one token with every failure caught. A model that fails here would end the process.
pub(crate) fn try_a_pass(model: &mut LlamaModel) -> Result<(), String> {
    let model = pointer(model);
    // SAFETY: the model is alive.
    if unsafe { sys::llama_model_has_encoder(model) || sys::llama_model_is_diffusion(model) } {
        return Err("it is an encoder or a diffusion model".to_owned());
    }
    let traits_of = kernel_function!(ggml_get_type_traits_cpu: TraitsOf);
    let traits_of = traits_of.ok_or("no CPU kernels are loaded")?;
    // SAFETY: the model is alive, and nothing else is using it.
    explained(|| unsafe { molde_try_model(model, traits_of) }.then_some(()))
}

/// Adds no BOS and parses no control token. `None` if a damaged vocabulary fails on this text.
///
/// This takes a `str` because llama.cpp aborts on some invalid UTF-8.
pub(crate) fn tokenize(model: &LlamaModel, text: &str) -> Option<Vec<TokenId>> {
    // At worst each space, and one put in front, is spelled as the three bytes of U+2581.
    let mut ids: Vec<TokenId> = vec![0; text.len() + 2 * text.matches(' ').count() + 3];
    let (length, capacity) = (i32::try_from(text.len()).ok()?, i32::try_from(ids.len()).ok()?);
    let (text, buffer) = (text.as_ptr().cast(), ids.as_mut_ptr().cast());
    // SAFETY: the model is alive, and both lengths are those of their buffers.
    let count = unsafe { molde_tokenize(pointer(model), text, length, buffer, capacity) };
    ids.truncate(usize::try_from(count).ok()?);
    Some(ids)
}

pub(super) fn pointer(model: &LlamaModel) -> *mut sys::llama_model {
    // SAFETY: in the pinned version, `LlamaModel` is `repr(transparent)` over this pointer.
    unsafe { *ptr::from_ref(model).cast() }
}
