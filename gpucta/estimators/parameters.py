"""An estimator's parameters as Settings."""

from typing import Any

import msgspec

from gpucta.errors import UserError
from gpucta.settings import Settings


def settings_of(**values: Any) -> Settings:
    """Check each value's type as well as its range. NumPy's scalars, as grid searches give them, are welcome."""
    plain = msgspec.to_builtins(values, enc_hook=_built_in)
    try:
        return msgspec.convert(plain, Settings)
    except msgspec.ValidationError as error:
        raise UserError(f"A parameter is wrong: {str(error).replace('$.', '')}") from None


def _built_in(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)
