// cuCtxCreate as it was before CUDA 13. As a template, it needs no header until it is used.

template <class Context> auto cuCtxCreate_v4(Context **context, unsigned flags, int device) {
    return cuCtxCreate_v4(context, nullptr, flags, device);
}
