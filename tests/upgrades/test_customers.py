"""Histories, tenants, vectors and the state of `serve --learn` open whole, and go on as in their release."""

import pytest

import streamnb
from streamnb._hosting import as_pipeline, empty_like
from streamnb.consumers.state.backup import read_model_or_backup
from tests.service.server import Server
from tests.streams import assert_same
from tests.tenants.streams import own_counts, shared_model
from tests.tenants.test_hosts_http import holding
from tests.upgrades import customers
from tests.upgrades.releases import RELEASES, assert_includes, each_saved, each_source, read_json, restore

FILES = [file for release in RELEASES for file in sorted(release.glob("models/*.snb"))]


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parts[-3]}-{file.stem}")
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_model_file_opens_whole(file, saved_again, tmp_path):
    model, _ = read_model_or_backup(file)  # which leaves an encoder closed
    if saved_again:
        model.save(tmp_path / "again.snb")
        model, _ = read_model_or_backup(tmp_path / "again.snb")
    expected = read_json(file.with_name("seen.json"))[file.stem]
    assert_includes(customers.go_on_with_model(as_pipeline(model)), expected)


@each_saved("models/tenants.snb")
@pytest.mark.parametrize("tenant", ["ann", "bob", "cyd"])
def test_a_saved_tenant_is_forgotten_exactly(folder, tenant):
    model = streamnb.load(folder / "tenants.snb")
    expected = customers.begin_model(empty_like(model), without=tenant)
    assert tenant.encode() in model.to_bytes()
    model.forget_tenant(tenant)
    assert tenant.encode() not in model.to_bytes()
    assert own_counts(model) == pytest.approx(own_counts(expected))
    assert_same(shared_model(model), shared_model(expected), [x for x, _ in customers.samples(300, 310)], 1e-6)


@each_saved(*(f"{name}/state.zip" for name in customers.SERVICES))
@each_source
def test_serve_learn_goes_on(folder, source, tmp_path):
    expected = read_json(folder / "seen.json")
    options = customers.SERVICE_OPTIONS | restore(folder, source, tmp_path)
    if source == "state with no store":
        expected = {key: expected[key] for key in ("review", "again", "labels")}  # the history's fields are lost
    server = Server(tmp_path, customers.SERVICES[folder.name](), **options)
    try:
        server.wait(410)
        assert_includes(customers.go_on_with_service(server), expected)
        if "erased" in expected:
            server.wait(8 * 86400)  # past --keep
            assert holding(server.state, [b"shopbob", b"shopdee"]) == {} != holding(server.state, [b"shopann"])
    finally:
        server.kill()
