import pytest
from databases import AVAILABLE


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mysql"])
def dialect(request):
    if request.param not in AVAILABLE:
        pytest.skip(f"FEWBITS_TEST_{request.param.upper()} names no server")
    return request.param
