"""Writes and compiles one function in LLVM's language, whose arguments are a row of integers."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

from llvmlite import binding, ir
from numba.core import cgutils

from faceward.inference.x86.instructions import Instructions

Value: TypeAlias = Any
"""Of LLVM: a register, or an address."""

I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))
F32, POINTER = ir.FloatType(), ir.PointerType()
Vector = ir.VectorType
SIGNATURE = ir.FunctionType(ir.VoidType(), [POINTER])


class Function:
    """Machine code, which is freed with this object."""

    def __init__(self, engine: Any) -> None:
        self._engine = engine
        self.address: int = engine.get_function_address("kernel")
        self._call = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(self.address)

    def __call__(self, row: int) -> None:
        """Releases the GIL."""
        self._call(row)


class Writer:
    """Addresses are integers, and count bytes."""

    def __init__(self, cpu: Instructions) -> None:
        self.cpu = cpu
        self.floats, self.ints = Vector(F32, cpu.lanes), Vector(I32, cpu.lanes)
        self.register = 4 * cpu.lanes  # in bytes
        function = ir.Function(ir.Module(), SIGNATURE, "kernel")
        self.b = ir.IRBuilder(function.append_basic_block())
        self.row = self.b.ptrtoint(function.args[0], I64)

    def arguments(self, count: int) -> list[Value]:
        return [self.load(I64, self.at(self.row, 8 * index)) for index in range(count)]

    def compile(self) -> Function:
        self.b.ret_void()
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        target = binding.Target.from_default_triple()
        features = ",".join(f"+{name}" for name in self.cpu.features)
        machine = target.create_target_machine("haswell", features, opt=2, jit=True)
        module = binding.parse_assembly(str(self.b.module))
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, binding.create_pass_builder(machine, binding.PipelineTuningOptions()))
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return Function(engine)

    @contextmanager
    def loop(self, stop: Value | int, step: int = 1, start: int = 0) -> Iterator[Value]:
        end = I64(stop) if isinstance(stop, int) else stop
        with cgutils.for_range_slice(self.b, I64(start), end, I64(step), I64) as (index, _):
            yield index

    def variable(self, value: Value) -> Value:
        return cgutils.alloca_once_value(self.b, value)

    def at(self, base: Value, *terms: int | tuple[Value | int, ...]) -> Value:
        """The base plus each term. A tuple stands for its product."""
        for term in terms:
            first, *others = term if isinstance(term, tuple) else (term,)
            product = I64(first) if isinstance(first, int) else first
            for factor in others:
                product = self.b.mul(product, I64(factor) if isinstance(factor, int) else factor)
            base = self.b.add(base, product)
        return base

    def load(self, kind: Any, address: Value) -> Value:
        return self.b.load(self.b.inttoptr(address, POINTER), typ=kind, align=1)

    def store(self, value: Value, address: Value) -> None:
        self.b.store(value, self.b.inttoptr(address, POINTER), align=1)

    def prefetch(self, address: Value) -> None:
        """Into the second-level cache. Any address will do, since it never faults."""
        pointer = self.b.inttoptr(address, POINTER)
        self.intrinsic("prefetch.p0", ir.VoidType(), pointer, I32(0), I32(2), I32(1))

    def vectors(self, address: Value, count: int) -> list[Value]:
        """Registers of floats that lie one after the other."""
        return [self.load(self.floats, self.at(address, self.register * n)) for n in range(count)]

    def spread(self, one: Value) -> Value:
        single = self.b.insert_element(Vector(one.type, 1)(None), one, I32(0))
        return self.b.shuffle_vector(single, single, self.ints(None))

    def larger(self, x: Value, y: Value) -> Value:
        return self.b.select(self.b.fcmp_ordered(">", x, y), x, y)

    def multiply_add(self, x: Value, y: Value, z: Value) -> Value:
        return self.intrinsic(f"fma.v{self.cpu.lanes}f32", x.type, x, y, z)

    def intrinsic(self, name: str, result: Any, *values: Value) -> Value:
        signature = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.b.module, signature, f"llvm.{name}")
        return self.b.call(function, values)
