//! A loaded model and its vocabulary.

use std::ffi::CString;
use std::path::Path;
use std::ptr::NonNull;
use std::slice;

use llama_cpp_sys_2 as sys;

use super::{explained, molde_load_model, molde_tokenize, molde_try_model, start};
use crate::TokenId;

/// What a vocabulary can say of a token. A token may have several.
#[derive(Clone, Copy)]
pub(crate) enum Attribute {
    Unknown = sys::LLAMA_TOKEN_ATTR_UNKNOWN as isize,
    Unused = sys::LLAMA_TOKEN_ATTR_UNUSED as isize,
    Control = sys::LLAMA_TOKEN_ATTR_CONTROL as isize,
    UserDefined = sys::LLAMA_TOKEN_ATTR_USER_DEFINED as isize,
    StripsLeft = sys::LLAMA_TOKEN_ATTR_LSTRIP as isize,
    StripsRight = sys::LLAMA_TOKEN_ATTR_RSTRIP as isize,
}

/// Every token id given to it must be below [`vocabulary_size`](Self::vocabulary_size).
pub(crate) struct RawModel(NonNull<sys::llama_model>);

// SAFETY: only creating a context changes a loaded model, and that is done under a lock.
unsafe impl Send for RawModel {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawModel {}

impl RawModel {
    pub fn load(path: &Path, vocabulary_only: bool) -> Result<RawModel, String> {
        let path = CString::new(path.as_os_str().as_encoded_bytes()).map_err(|e| e.to_string())?;
        start();
        // SAFETY: the parameters are llama.cpp's defaults, and the path outlives the call.
        let load = || unsafe {
            let defaults = sys::llama_model_default_params();
            let params = sys::llama_model_params { vocab_only: vocabulary_only, ..defaults };
            NonNull::new(molde_load_model(path.as_ptr(), &params))
        };
        explained(load).map(RawModel)
    }

    pub(super) fn pointer(&self) -> *mut sys::llama_model {
        self.0.as_ptr()
    }

    pub fn trained_context(&self) -> usize {
        // SAFETY: the model is alive.
        unsafe { sys::llama_model_n_ctx_train(self.pointer()) }.max(0) as usize
    }

    /// Whether any layer keeps a running state instead of an entry for each token.
    pub fn has_recurrent_layers(&self) -> bool {
        let model = self.pointer();
        // SAFETY: the model is alive.
        unsafe { sys::llama_model_is_recurrent(model) || sys::llama_model_is_hybrid(model) }
    }

    /// Decodes one token with every failure caught. A model that fails here would end the process.
    pub fn try_a_pass(&mut self) -> Result<(), String> {
        let model = self.pointer();
        // SAFETY: the model is alive.
        if unsafe { sys::llama_model_has_encoder(model) || sys::llama_model_is_diffusion(model) } {
            return Err("it is an encoder or a diffusion model".to_owned());
        }
        // SAFETY: the model is alive, and nothing else is using it.
        explained(|| unsafe { molde_try_model(model) }.then_some(()))
    }

    fn vocab(&self) -> *const sys::llama_vocab {
        // SAFETY: the model is alive, and its vocabulary lives as long.
        unsafe { sys::llama_model_get_vocab(self.pointer()) }
    }

    pub fn vocabulary_size(&self) -> usize {
        // SAFETY: the vocabulary is alive.
        unsafe { sys::llama_vocab_n_tokens(self.vocab()) as usize }
    }

    pub fn bos(&self) -> Option<TokenId> {
        // SAFETY: the vocabulary is alive.
        self.checked(unsafe { sys::llama_vocab_bos(self.vocab()) })
    }

    pub fn eos(&self) -> Option<TokenId> {
        // SAFETY: the vocabulary is alive.
        self.checked(unsafe { sys::llama_vocab_eos(self.vocab()) })
    }

    pub fn wants_bos(&self) -> bool {
        // SAFETY: the vocabulary is alive.
        unsafe { sys::llama_vocab_get_add_bos(self.vocab()) }
    }

    /// The tokens that the model must never write.
    pub fn suppressed(&self) -> Vec<TokenId> {
        let mut count = 0;
        // SAFETY: the vocabulary is alive, and owns `count` ids at the address that it returns.
        let ids = unsafe {
            let ids = sys::llama_vocab_get_suppress_tokens(self.vocab(), &mut count);
            if ids.is_null() { &[] } else { slice::from_raw_parts(ids, count as usize) }
        };
        ids.iter().filter_map(|&id| self.checked(id)).collect()
    }

    pub fn ends_generation(&self, id: TokenId) -> bool {
        // SAFETY: the vocabulary is alive.
        unsafe { sys::llama_vocab_is_eog(self.vocab(), id.cast_signed()) }
    }

    pub fn has(&self, id: TokenId, attribute: Attribute) -> bool {
        // SAFETY: the vocabulary is alive.
        let all = unsafe { sys::llama_vocab_get_attr(self.vocab(), id.cast_signed()) };
        all & attribute as sys::llama_token_attr != 0
    }

    /// A token's bytes, or a marker's spelling.
    pub fn bytes(&self, id: TokenId) -> Vec<u8> {
        let write = |bytes: &mut [u8]| {
            let (buffer, room) = (bytes.as_mut_ptr().cast(), bytes.len() as i32);
            // SAFETY: the vocabulary is alive, and no more than `room` bytes are written.
            unsafe {
                sys::llama_token_to_piece(self.vocab(), id.cast_signed(), buffer, room, 0, true)
            }
        };
        // Given too little room, llama.cpp answers with the length that it needs, negated.
        let mut bytes = vec![0; write(&mut []).unsigned_abs() as usize];
        write(&mut bytes);
        bytes
    }

    /// Adds no BOS and parses no control token. `None` if the vocabulary fails on this text.
    ///
    /// This takes a `str` because llama.cpp aborts on some invalid UTF-8.
    pub fn tokenize(&self, text: &str) -> Option<Vec<TokenId>> {
        // At worst each space, and one put in front, is spelled as the three bytes of U+2581.
        let mut ids: Vec<TokenId> = vec![0; text.len() + 2 * text.matches(' ').count() + 3];
        let (length, room) = (i32::try_from(text.len()).ok()?, i32::try_from(ids.len()).ok()?);
        // SAFETY: the vocabulary is alive, and both lengths are those of their buffers.
        let count = unsafe {
            molde_tokenize(
                self.vocab(),
                text.as_ptr().cast(),
                length,
                ids.as_mut_ptr().cast(),
                room,
            )
        };
        ids.truncate(usize::try_from(count).ok()?);
        Some(ids)
    }

    /// llama.cpp writes -1 for none, and does not hold all of its default ids against the size.
    fn checked(&self, id: sys::llama_token) -> Option<TokenId> {
        TokenId::try_from(id).ok().filter(|&id| (id as usize) < self.vocabulary_size())
    }
}

impl Drop for RawModel {
    fn drop(&mut self) {
        // SAFETY: the pointer is ours, and every context of the model holds an `Arc` of it.
        unsafe { sys::llama_model_free(self.pointer()) }
    }
}
