"""Logging in to the test broker, and granting rights there."""

from confluent_kafka import admin

from tests.manual import ROOT
from tools.broker import PASSWORD, RESTRICTED_USER
from tools.processes import wait_until

_NAMES = {
    "kafka-python": ("sasl_plain_username", "sasl_plain_password", "ssl_cafile"),
    "confluent": ("sasl.username", "sasl.password", "ssl.ca.location"),
}


def log_in(job, broker, user=RESTRICTED_USER, password=PASSWORD, trusted=True):
    """From now on the daemon connects as that user. The job's own clients may still do everything."""
    user_name, password_name, authority = _NAMES[job.client]
    job.options["bootstrap_servers"] = broker.secure_address
    job.client_settings.pop(authority, None)
    job.client_settings |= {
        job.spelt("security.protocol"): "SASL_SSL",
        job.spelt("sasl.mechanism"): "PLAIN",
        user_name: user,
        password_name: password,
        **({authority: str(broker.certificate)} if trusted else {}),
    }


def documented(way):
    """The rights in that column of the manual's table, as pairs of an option and an operation."""
    lines = (ROOT / "docs/security.md").read_text().partition("| Resource ")[2].partition("\n\n")[0].splitlines()
    header, _, *rows = (
        [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in ["| " + lines[0], *lines[1:]]
    )
    column = header.index(way)
    return [(row[0], operation) for row in rows for operation in row[column].split(", ") if operation]


def _right(kind, name, operation):
    scope = admin.ResourceType[kind.upper()], name, admin.ResourcePatternType.LITERAL
    spelt = admin.AclOperation[operation.upper().replace("CONFIGS", "_CONFIGS")]
    return *scope, f"User:{RESTRICTED_USER}", "*", spelt, admin.AclPermissionType.ALLOW


def grant(job, kind, name, *operations):
    """`kind` is Topic or Group, and an operation is spelt as in the manual, such as DescribeConfigs."""
    for right in (_right(kind, name, operation) for operation in operations):
        (created,) = job.admin.create_acls([admin.AclBinding(*right)]).values()
        created.result()
        wait_until(lambda right=right: job.admin.describe_acls(admin.AclBindingFilter(*right)).result())


def revoke(job, kind, name, operation):
    right = admin.AclBindingFilter(*_right(kind, name, operation))
    assert job.admin.delete_acls([right])[right].result()
    wait_until(lambda: not job.admin.describe_acls(right).result())
