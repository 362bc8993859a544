"""Fetching a schema with its references, and telling a bad record from a bad set-up and from an outage."""

import contextlib
import math
import os
import re
import ssl
import urllib.parse
import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from streamnb._hosting import quote

from ...errors import DecoderUnavailable, Rejected, UsageError
from ..decoder_hook import causes_of

# The daemon does the retrying, so that it can still answer a signal. The client's own default is no timeout.
_DEFAULTS = {"timeout": 5, "max.retries": 0}
_NUMBER = re.compile(r"timeout|.*\.(retries|ms|sec|capacity)")
_CONTEXT = re.compile(r":\.[^:]*:")  # as in the subject :.eu:payments-value
_MAX_REFERENCES = 1000


class Schema(NamedTuple):
    kind: str
    text: str
    references: dict[str, str]  # by name, each after those that it refers to


class Registry:
    def __init__(self, urls: str, settings: Mapping[str, Any]) -> None:
        self._url, login = _without_login(urls)
        try:
            given = {key: _typed(key, value) for key, value in settings.items()}
            self._client = SchemaRegistryClient(_DEFAULTS | login | given | {"url": self._url})
        except (ValueError, TypeError, OSError) as error:
            raise UsageError(f"--registry-setting: {error}") from None
        self._has_answered = False

    def schema(self, schema_id: int | uuid.UUID, subject: str) -> Schema:
        """The subject tells the registry which of its contexts the id belongs to."""
        try:
            if isinstance(schema_id, int):
                found = self._get(f"schemas/ids/{schema_id}", subject=subject)
            else:
                found = self._get(f"schemas/guids/{schema_id}")
            references: dict[str, str] = {}
            self._gather(found, subject, references, set())
            schema = Schema(found.get("schemaType") or "AVRO", found["schema"], references)
        except Rejected:
            raise
        except Exception as error:
            raise self._verdict(error, schema_id) from None
        self._has_answered = True
        return schema

    def _get(self, path: str, **query: Any) -> Any:
        """Past the client's own methods, which drop the subject from the answer."""
        return self._client._rest_client.get(path, query | {"format": "serialized"})

    def _gather(self, found: Any, subject: str, references: dict[str, str], seen: set[str]) -> None:
        """A reference that names no context lies in that of the schema which has it."""
        context = _CONTEXT.match(found.get("subject") or subject)
        for reference in found.get("references") or []:
            if (name := reference["name"]) not in seen:
                seen.add(name)
                if len(seen) > _MAX_REFERENCES:
                    raise Rejected("schema_registry", f"the schema has over {_MAX_REFERENCES} references")
                subject = reference["subject"]
                subject = context[0] + subject if context and not _CONTEXT.match(subject) else subject
                path = f"subjects/{urllib.parse.quote(subject, safe='')}/versions/{int(reference['version'])}"
                version = self._get(path, deleted=True)
                self._gather(version, subject, references, seen)
                references[name] = version["schema"]

    def _verdict(self, error: Exception, schema_id: int | uuid.UUID) -> Exception:
        """A wrong set-up is an error only until the registry has answered: from then on it is an outage."""
        status = error.http_status_code if isinstance(error, SchemaRegistryError) else None
        if status == 404 and self._knows_nothing_of(error):
            self._has_answered = True
            return Rejected("schema_registry", f"the registry has no schema {schema_id}, or lacks its references")
        problem = f"the Schema Registry at {self._url}"
        if status in (401, 403):
            problem += f" refused access (HTTP {status}); see --registry-setting basic.auth.user.info=USER:PASSWORD"
        elif any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes_of(error)):
            problem += " has a certificate that is not trusted; see --registry-setting ssl.ca.location=FILE"
        elif any(getattr(cause, "reason", None) == "WRONG_VERSION_NUMBER" for cause in causes_of(error)):
            problem += " does not speak TLS; should its address begin with http://?"
        elif status is not None and status < 500 and status not in (408, 429):
            problem += f" answered HTTP {status}; is that the address of its Confluent API?"
        else:
            # Never the body of an answer, where a proxy may repeat the request's credentials.
            cause = f"HTTP {status}" if status else f"{type(error).__name__}: {quote(str(error))}"
            return DecoderUnavailable(f"{problem} does not answer ({cause})")
        return DecoderUnavailable(problem) if self._has_answered else UsageError(problem)

    def _knows_nothing_of(self, error: Any) -> bool:
        """A 404 may also come from a proxy with nothing behind it, or from a wrong path."""
        if error.error_code in (40401, 40402, 40403):
            return True
        with contextlib.suppress(Exception):
            # A registry that has no route for GUIDs, or no room for the id, gives no code.
            return error.error_code != -1 and isinstance(self._client.get_schema_types(), list)
        return False


def _typed(key: str, value: Any) -> Any:
    """The client's own errors do not name the setting, and some come only with the first request."""
    if key.endswith(".location") and isinstance(value, str) and not os.path.exists(value):
        raise ValueError(f"{key} names a file that does not exist")
    if value is None or not _NUMBER.fullmatch(key):
        return value
    with contextlib.suppress(ValueError):
        if 0 <= (number := float(value)) < math.inf and (number or key != "timeout"):
            return number
    raise ValueError(f"{key} must be a positive number")


def _without_login(urls: str) -> tuple[str, dict[str, str]]:
    """The HTTP library logs each URL whole, so a password in one moves to the settings."""
    plain, login = [], {}
    for url in urls.split(","):
        try:
            parts = urllib.parse.urlsplit(url.strip())
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or "@" in parts.path + parts.query + parts.fragment:
            raise UsageError("--schema-registry must be a URL such as http://localhost:8081")
        user, at, host = parts.netloc.rpartition("@")
        if at:
            login = {"basic.auth.user.info": urllib.parse.unquote(user)}
        plain.append(parts._replace(netloc=host).geturl())
    return ",".join(plain), login
