"""What losses and divergences share: they are immutable values, known by how they were made."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

CallRecipe = tuple[Callable[..., Any], tuple[Any, ...]]


class Immutable:
    """An object that its recipe, a call and its arguments, compares, prints and pickles."""

    name: str
    _recipe: CallRecipe

    def _fill(self, name: str, recipe: CallRecipe, **fields: object) -> Self:
        vars(self).update(fields, name=name, _recipe=recipe)
        return self

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Immutable) and self._recipe == other._recipe

    def __hash__(self) -> int:
        return hash(self.name)

    def __reduce__(self) -> CallRecipe:
        return self._recipe

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        call, arguments = self._recipe
        if call is getattr:
            return f"{arguments[0]!r}.{arguments[1]}"
        shown = (getattr(argument, "__name__", None) or repr(argument) for argument in arguments)
        return f"{call.__qualname__}({', '.join(shown)})"


def describe(function: object) -> str:
    """Name a user's function in a way that cannot be taken for a catalogue name or a formula."""
    return f"function {getattr(function, '__name__', type(function).__name__)}"
