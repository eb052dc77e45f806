//! The Rust side of `sizes.cpp`: the memory that a model and a context of it would take.

use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_sys_2 as sys;

use super::guard::pointer;
use super::with_throwing_aborts;

/// In bytes. `sizes.cpp` has the same fields.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Sizes {
    pub mapped: u64,
    pub repacked: u64,
    pub context: u64,
    pub gpu: u64,
}

unsafe extern "C" {
    fn molde_sizes(
        model: *mut sys::llama_model,
        params: sys::llama_context_params,
        sizes: *mut Sizes,
    ) -> bool;
}

/// `None` if no such context can be made. Of a model from [`load_shapes`](super::load_shapes),
/// llama.cpp allocates only the recurrent state.
pub(crate) fn sizes(model: &mut LlamaModel, params: LlamaContextParams) -> Option<Sizes> {
    // SAFETY: in the pinned version this is the wrapper's only field, and the sizes are equal.
    let params =
        unsafe { std::mem::transmute::<LlamaContextParams, sys::llama_context_params>(params) };
    let mut sizes = Sizes::default();
    // SAFETY: the model is alive and nothing else is using it, and `sizes` outlives the call.
    let is_known =
        with_throwing_aborts(|| unsafe { molde_sizes(pointer(model), params, &mut sizes) });
    is_known.then_some(sizes)
}
