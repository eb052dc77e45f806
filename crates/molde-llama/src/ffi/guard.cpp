// Turns llama.cpp's failed assertions and stray exceptions into ordinary failures.
//
// llama.cpp checks much of a model file with assertions, hundreds of them in code for single
// architectures. Inside a guarded call its abort hook throws instead, as its other checks do. That
// has to be C++, since Rust can neither throw nor catch such an exception.
//
// A decode is not guarded: unwinding one thread would strand the others at a barrier.

#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string>

#include "llama.h"

namespace {

ggml_log_callback log_line = nullptr;
thread_local bool is_guarded = false;

// The message reads `/path/to/file.cpp:LINE: what failed`.
void on_abort(const char * message) {
    if (is_guarded) {
        const char * reason = std::strstr(message, ": ");
        throw std::runtime_error(reason ? reason + 2 : message);
    }
    // The process ends next, and this is what llama.cpp would have said.
    std::fprintf(stderr, "%s\n", message);
}

template <typename Result, typename Call> Result guarded(Result failure, Call call) noexcept {
    Result result = failure;
    is_guarded = true;
    try {
        result = call();
    } catch (const std::exception & error) {
        log_line(GGML_LOG_LEVEL_ERROR, (std::string("guarded: ") + error.what()).c_str(), nullptr);
    }
    is_guarded = false;
    return result;
}

}  // namespace

extern "C" {

void molde_start(ggml_log_callback log) {
    log_line = log;
    llama_log_set(log, nullptr);
    ggml_set_abort_callback(on_abort);
    llama_backend_init();
}

llama_model * molde_load_model(const char * path, const llama_model_params * params) {
    return guarded<llama_model *>(nullptr, [&] { return llama_model_load_from_file(path, *params); });
}

llama_context * molde_new_context(llama_model * model, const llama_context_params * params) {
    return guarded<llama_context *>(nullptr, [&] { return llama_init_from_model(model, *params); });
}

int32_t molde_tokenize(
    const llama_vocab * vocab, const char * text, int32_t length, llama_token * ids, int32_t room) {
    return guarded<int32_t>(-1, [&] {
        return llama_tokenize(vocab, text, length, ids, room, false, false);
    });
}

}  // extern "C"
