"""The daemon still has every route, metric and key that a release had."""

import pytest

from tests.upgrades.outputs import daemon_outputs
from tests.upgrades.releases import each_release, lost_outputs


@each_release
@pytest.mark.parametrize("client", ["confluent"])
def test_routes_metrics_and_keys(job, release):
    assert lost_outputs(release, daemon_outputs(job)) == []
