"""Detection of online rewards that are constructed once for each env of a vector env."""

import inspect

_IN_PROCESS_MODULES = ("stable_baselines3.common.vec_env.dummy_vec_env", "gymnasium.vector.sync_vector_env")
_WORKER_MODULES = ("stable_baselines3.common.vec_env.subproc_vec_env", "gymnasium.vector.async_vector_env")


def count_sibling_envs() -> int | None:
    """Return the size of the vector env whose env factory is running: 1 outside any, and None in a worker process.

    A wrapper receives no reference to its vector env, so only the call stack shows this.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        module_name, function_name = frame.f_globals.get("__name__"), frame.f_code.co_name
        if module_name in _IN_PROCESS_MODULES and function_name == "__init__":
            return len(frame.f_locals["env_fns"])
        if module_name in _WORKER_MODULES and function_name.endswith("_worker"):
            return None
    return 1
