import pytest

pytest.register_assert_rewrite("outputs.index_scenarios")
