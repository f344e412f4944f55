import pytest

from fewbits.files import Reading, Roles, read_training


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """The columns of training data as lists, with the target last."""

    def columns(content, roles=None, **reading):
        data = read_training(saved(content), roles or Roles("y"), Reading(**reading))
        return {c.name: c.to_list() for c in [*data.features.iter_columns(), data.target]}

    return columns
