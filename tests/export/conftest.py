import pytest
from databases import AVAILABLE


@pytest.fixture(params=sorted({*AVAILABLE, "postgres", "mysql"}))
def dialect(request):
    if request.param not in AVAILABLE:
        pytest.skip(f"FEWBITS_TEST_{request.param.upper()} is not set")
    return request.param
