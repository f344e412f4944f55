K = {}
import os


def T(name, default):
    if name not in K:
        K[name] = type(default)(os.environ.get("T_" + name, default))
    return K[name]
