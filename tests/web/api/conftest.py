import pytest

from bot.store.content import sites
from tests.helpers.api_client import ApiClient, new_token
from tests.helpers.sites import SITE


@pytest.fixture
def api(database, operator):
    with database.write() as connection:
        sites.add(connection, SITE)
    return ApiClient(operator.address, new_token(operator))
