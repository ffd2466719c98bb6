"""Compiles a function to machine code while the program runs, and keeps the result on disk."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from llvmlite import binding, ir
from numba.core.compiler_lock import global_compiler_lock

from synth_engine.machine.cache import folder_of

NAME = "native"
_DIGEST_BYTES = 32
# A function's engine holds its memory, and other threads may be running it, so none is let go.
_loaded: dict[str, tuple[int, Any]] = {}


def address_of(description: bytes, define: Callable[[ir.Module], None]) -> int:
    """Where the function `NAME` starts that `define` adds to a module.

    `description` must tell it from every other, given this package's source.
    """
    # LLVM is not safe for threads, and Numba uses the same one.
    with global_compiler_lock:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
        toolchain = repr((processor, binding.llvm_version_info)).encode()
        key = hashlib.sha256(description + toolchain).hexdigest()[:32]
        if key not in _loaded:
            target = binding.Target.from_default_triple()
            machine = target.create_target_machine(
                *processor, opt=2, reloc="pic", codemodel="small"
            )
            path = folder_of(Path(__file__).parent) / f"{key}.o"
            code = _stored(path) or _store(path, _compile(define, machine))
            engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
            engine.add_object_file(binding.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _loaded[key] = engine.get_function_address(NAME), engine
        return _loaded[key][0]


def _compile(define: Callable[[ir.Module], None], machine: Any) -> bytes:
    module = ir.Module()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    define(module)
    return bytes(machine.emit_object(binding.parse_assembly(str(module))))


def _stored(path: Path) -> bytes | None:
    """A file starts with the digest of the rest: damaged code would end the process."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, code = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    return code if hashlib.sha256(code).digest() == digest else None


def _store(path: Path, code: bytes) -> bytes:
    # A cache that cannot be written only costs time.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
        partial.write_bytes(hashlib.sha256(code).digest() + code)
        partial.replace(path)
    return code
