// Turns llama.cpp's failed assertions and stray exceptions into ordinary failures.
//
// llama.cpp checks much of a model file with assertions, hundreds of them in code for single
// architectures. Inside a guarded call its abort hook throws instead, as its other checks do. That
// has to be C++, since Rust can neither throw nor catch such an exception.

#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <string>

#include "ggml-cpu.h"
#include "llama-cpp.h"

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

void report(const std::exception & error) {
    log_line(GGML_LOG_LEVEL_ERROR, (std::string("guarded: ") + error.what()).c_str(), nullptr);
}

template <typename Result, typename Call> Result guarded(Result result, Call call) noexcept {
    is_guarded = true;
    try {
        result = call();
    } catch (const std::exception & error) {
        report(error);
    } catch (...) {
    }
    is_guarded = false;
    return result;
}

// The kernels may be a module that is not linked, so the caller looks this function up.
using TraitsOf = decltype(ggml_get_type_traits_cpu);

// Sees each step of a pass before it runs, and refuses those that would crash or never end without
// failing any assertion. The result says that we do not want to see the step's output.
bool vet_step(ggml_tensor * step, bool /* is_before */, void * user_data) {
    const auto traits_of = reinterpret_cast<TraitsOf *>(user_data);
    const ggml_tensor * input = step->src[0];
    const bool multiplies = step->op == GGML_OP_MUL_MAT || step->op == GGML_OP_MUL_MAT_ID;
    const bool unpacks = step->op == GGML_OP_GET_ROWS && ggml_is_quantized(input->type);
    if ((multiplies && !traits_of(input->type)->vec_dot) ||
        (unpacks && !ggml_get_type_traits(input->type)->to_float)) {
        throw std::runtime_error(
            std::string("no kernel reads `") + input->name + "` as " + ggml_type_name(input->type));
    }
    if (step->op == GGML_OP_ROPE && step->op_params[1] <= 0) {
        throw std::runtime_error("its `rope.dimension_count` is out of range");
    }
    return false;
}

}  // namespace

extern "C" {

void molde_install_hooks(ggml_log_callback log) {
    log_line = log;
    llama_log_set(log, nullptr);
    ggml_set_abort_callback(on_abort);
}

void molde_set_throwing_aborts(bool is_on) {
    is_guarded = is_on;
}

// Anything but a C++ error, such as a Rust panic, goes on its way.
void molde_catch(void (*call)(void *), void * data) {
    try {
        call(data);
    } catch (const std::exception & error) {
        report(error);
    }
}

// The kernels have assertions of their own, which can be caught only on one thread: unwinding one
// of several would strand the others. So one token goes through such a pass before any real one.
bool molde_try_model(llama_model * model, TraitsOf * traits_of) {
    llama_context_params params = llama_context_default_params();
    params.n_ctx = params.n_batch = params.n_ubatch = 1;
    params.n_threads = params.n_threads_batch = 1;
    params.cb_eval = vet_step;
    params.cb_eval_user_data = reinterpret_cast<void *>(traits_of);
    return guarded<bool>(false, [&] {
        const llama_context_ptr context(llama_init_from_model(model, params));
        llama_token token = 0;
        return context && llama_decode(context.get(), llama_batch_get_one(&token, 1)) == 0;
    });
}

int32_t molde_tokenize(
    const llama_model * model, const char * text, int32_t length, llama_token * ids, int32_t capacity) {
    return guarded<int32_t>(-1, [&] {
        return llama_tokenize(llama_model_get_vocab(model), text, length, ids, capacity, false, false);
    });
}

}  // extern "C"
