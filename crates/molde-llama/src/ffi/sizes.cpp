// Adds up the buffers of a model and a context. llama.cpp lists them only to C++.

#include <cstdint>
#include <map>

#include "llama-cpp.h"

// These two are from `llama-ext.h` of the pinned version, a header that it does not install.
struct llama_memory_breakdown_data {
    size_t model, context, compute;
};
std::map<ggml_backend_buffer_type_t, llama_memory_breakdown_data> llama_get_memory_breakdown(const llama_context *);

namespace {

bool is_on_gpu(ggml_backend_buffer_type_t type) {
    const ggml_backend_dev_t device = ggml_backend_buft_get_device(type);
    if (!device || ggml_backend_buft_is_host(type)) {
        return false;
    }
    const auto kind = ggml_backend_dev_type(device);
    return kind == GGML_BACKEND_DEVICE_TYPE_GPU || kind == GGML_BACKEND_DEVICE_TYPE_IGPU;
}

}  // namespace

struct Sizes {
    uint64_t mapped, repacked, context, gpu;
};

extern "C" bool molde_sizes(llama_model * model, llama_context_params params, Sizes * sizes) noexcept try {
    const llama_context_ptr context(llama_init_from_model(model, params));
    if (!context) {
        return false;
    }
    for (const auto & [type, bytes] : llama_get_memory_breakdown(context.get())) {
        if (is_on_gpu(type)) {
            sizes->gpu += bytes.model + bytes.context + bytes.compute;
        } else {
            // The CPU's own layouts do not count as host buffers. Other weights are read in place.
            (ggml_backend_buft_is_host(type) ? sizes->mapped : sizes->repacked) += bytes.model;
            sizes->context += bytes.context + bytes.compute;
        }
    }
    return true;
} catch (...) {
    return false;
}
