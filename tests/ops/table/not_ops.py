"""Public names that compute no tensor, or are tested by what they do to state."""

SETTINGS = """
    save load async_save clear_async_save_task_queue
    get_default_dtype set_default_dtype get_device set_device is_compiled_with_cuda
    get_num_threads set_num_threads seed get_rng_state set_rng_state create_parameter
    grad no_grad enable_grad is_grad_enabled set_grad_enabled get_flags set_flags
    broadcast_shape broadcast_shapes summary flops
"""
TENSOR_ATTRIBUTES = """
    shape strides ndim size dtype place name inplace_version dim element_size
    is_contiguous is_floating_point is_complex is_integer __init__ __len__ __iter__
    numpy item tolist __array__ __bool__ __int__ __float__ __complex__ __index__
    __array_ufunc__ __array_function__
    __format__ __repr__ __reduce_ex__ __setstate__ __deepcopy__ cpu cuda
    requires_grad data
    stop_gradient grad is_leaf backward clear_grad clear_gradient register_hook retain_grads
"""

NOT_OPS = SETTINGS.split() + [f"Tensor.{name}" for name in TENSOR_ATTRIBUTES.split()]
