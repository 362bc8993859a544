"""From a registry's Protobuf schemas to descriptors, so that no generated class is needed."""

import base64
import binascii
import importlib
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import grpc_tools
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import DescriptorProto, FileDescriptorProto, FileDescriptorSet

# Serializers leave these out of a schema's references.
_BUILT_IN = {
    "google.protobuf": "any api descriptor duration empty field_mask source_context struct timestamp type wrappers",
    "google.type": "calendar_period color date datetime dayofweek decimal expr fraction interval latlng "
    "localized_text money month phone_number postal_address quaternion timeofday",
    "confluent_kafka.schema_registry.confluent": "meta type.decimal type.variant types.decimal",
}
_MAIN = "streamnb-schema.proto"
_COMPILE_SECONDS = 30


def file_descriptor(text: str, references: dict[str, str]) -> FileDescriptor:
    """`references` has each import's text under its name, after those that it imports itself."""
    files = _built_in_files()
    for name, source in [*references.items(), (_MAIN, text)]:
        if name not in files:
            file = _parsed(source, files.values())
            file.name = name
            files[name] = file
    # A pool of its own, because the versions of a schema use the same names.
    pool, added = descriptor_pool.DescriptorPool(), set()

    def add(name: str) -> None:
        if name not in files:
            raise ValueError(f"it imports {name}, which is not among its references")
        if name not in added:
            added.add(name)
            for dependency in files[name].dependency:
                add(dependency)
            pool.Add(files[name])

    add(_MAIN)
    return pool.FindFileByName(_MAIN)


def _built_in_files() -> dict[str, FileDescriptorProto]:
    modules = (f"{package}.{name}_pb2" for package, names in _BUILT_IN.items() for name in names.split())
    files = (importlib.import_module(module).DESCRIPTOR for module in modules)
    return {file.name: FileDescriptorProto.FromString(file.serialized_pb) for file in files}


def _parsed(source: str, imports: Iterable[FileDescriptorProto]) -> FileDescriptorProto:
    """Confluent's registry gives a descriptor in base64 if asked. Others give the text that was registered."""
    try:
        return FileDescriptorProto.FromString(base64.b64decode(source.encode(), validate=True))
    except binascii.Error:
        file = _compiled(source, imports)
        _put_map_entries_last(file.message_type)
        return file


def _compiled(source: str, imports: Iterable[FileDescriptorProto]) -> FileDescriptorProto:
    """protoc runs as a process, since it prints its errors. No name from the registry becomes a path."""
    with tempfile.TemporaryDirectory(prefix="streamnb-") as folder:
        Path(folder, _MAIN).write_text(source, "utf-8")
        Path(folder, "imports").write_bytes(FileDescriptorSet(file=imports).SerializeToString())
        protoc = [sys.executable, "-m", f"{grpc_tools.__name__}.protoc"]
        command = [*protoc, "--descriptor_set_in=imports", "-I.", "-ocompiled", _MAIN]
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=_COMPILE_SECONDS)
        if done.returncode:
            raise ValueError(done.stderr.decode(errors="replace").replace(f"{_MAIN}:", "line ").strip())
        return FileDescriptorSet.FromString(Path(folder, "compiled").read_bytes()).file[0]


def _put_map_entries_last(messages: Iterable[DescriptorProto]) -> None:
    """A producer that registers text numbers only the messages written there, but protoc adds one for each map."""
    for message in messages:
        message.nested_type.sort(key=lambda nested: nested.options.map_entry)
        _put_map_entries_last(message.nested_type)
