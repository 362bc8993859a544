"""Logging in to the test broker, and granting rights there."""

from confluent_kafka import admin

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


def grant(job, kind, name, *operations):
    """`kind` is Topic or Group, and an operation is spelt as in the manual, such as DescribeConfigs."""
    scope = (
        admin.ResourceType[kind.upper()],
        name,
        admin.ResourcePatternType.LITERAL,
        f"User:{RESTRICTED_USER}",
        "*",
    )
    for operation in operations:
        spelt = admin.AclOperation[operation.upper().replace("CONFIGS", "_CONFIGS")]
        right = (*scope, spelt, admin.AclPermissionType.ALLOW)
        (created,) = job.admin.create_acls([admin.AclBinding(*right)]).values()
        created.result()
        wait_until(lambda right=right: job.admin.describe_acls(admin.AclBindingFilter(*right)).result())
