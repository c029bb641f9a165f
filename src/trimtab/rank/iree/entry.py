"""The function to call: which it is, what it wants, and what else runs with it."""

import re
from dataclasses import replace

from trimtab.base.errors import InputError, did_you_mean, some_of
from trimtab.rank.arrays.signature import Argument, Signature
from trimtab.rank.iree import mlir
from trimtab.rank.iree.mlir import Operation, Value

_FUNCTIONS = ("util.func", "func.func")
_CALLS = ("util.call", "func.call")
_TENSOR = re.compile(r"tensor<((?:[\d?]+x)*)(complex<\w+>|\w+)")


class EntryPoint:
    def __init__(self, module: Operation, wanted: str | None) -> None:
        self._module = module
        self._functions = {
            mlir.text_of(each, "sym_name") or "": each
            for each in mlir.children(module)
            if each.name in _FUNCTIONS
        }
        self.name = self._choose(wanted)

    def signature(self) -> Signature:
        arguments = self._functions[self.name].regions[0].blocks[0].arguments
        return Signature([self._argument(*each) for each in enumerate(arguments)], is_signless=True)

    def reached(self) -> list[Operation]:
        """The initializers, the function, and all that they call or dispatch."""
        tops = mlir.children(self._module)
        symbols = {mlir.text_of(each, "sym_name"): each for each in tops if "sym_name" in each.attributes}
        found = [*(each for each in tops if each.name == "util.initializer"), self._functions[self.name]]
        for caller in found:
            for operation in mlir.descendants(caller):
                name = None
                if operation.name in _CALLS:
                    name = mlir.text_of(operation, "callee")
                elif operation.name == "flow.dispatch":
                    name = operation.attributes["entry_points"][0].value[0]
                if name in symbols:
                    found.append(symbols.pop(name))
        return list(dict.fromkeys(found))

    def _choose(self, wanted: str | None) -> str:
        public = [
            name
            for name, each in self._functions.items()
            if mlir.text_of(each, "sym_visibility") in (None, "public")
            and len(each.regions[0].blocks)
            and not name.endswith("$async")
        ]
        if wanted is not None:
            if wanted not in public:
                raise InputError(
                    f"The model has no public function '{wanted}'.", did_you_mean(wanted, public)
                )
            return wanted
        if len(public) == 1:
            return public[0]
        if "main" in public:
            return "main"
        if not public:
            raise InputError("The model has no public function.", "Make the one to call public.")
        raise InputError(
            f"The model has several functions: {some_of(public, 12)}.", "Choose one with --function."
        )

    def _argument(self, index: int, value: Value) -> Argument:
        argument, kind = Argument(f"input{index}"), str(value.type)
        if kind in ("index", "i1", "i8", "i16", "i32", "i64", "f32", "f64"):
            return replace(argument, element="i64" if kind == "index" else kind, shape=(), is_scalar=True)
        if kind != "!hal.buffer_view":
            raise InputError(
                f"Argument {index} of '{self.name}' is a {kind}.",
                "Call a function that takes tensors and numbers.",
            )
        imported = self._import_of(value)
        type = str(imported.attributes["target_encoding"].value) if imported else self._declared_type(index)
        if not (tensor := _TENSOR.match(type)):
            return argument
        shape = tuple(None if size == "?" else int(size) for size in tensor[1].split("x")[:-1])
        return Argument((imported and mlir.text_of(imported, "name")) or argument.name, tensor[2], shape)

    def _declared_type(self, index: int) -> str:
        """An argument that is ignored, or only returned, is never imported."""
        attributes = self._functions[self.name].attributes
        reflection = str(attributes["iree.reflection"]) if "iree.reflection" in attributes else ""
        return reflection.partition(f"%input{index}: ")[2]

    def _import_of(self, value: Value) -> Operation | None:
        """PyTorch's and ONNX's entry points hand their arguments on to an asynchronous twin."""
        for use in value.uses:
            user = use.owner.operation
            if user.name == "hal.tensor.import":
                return user
            callee = self._functions.get(mlir.text_of(user, "callee") or "") if user.name in _CALLS else None
            if callee is not None and len(callee.regions[0].blocks):
                return self._import_of(callee.regions[0].blocks[0].arguments[use.operand_number])
        return None
