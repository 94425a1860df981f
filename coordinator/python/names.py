"""What one Python statement binds, uses and may change."""

import ast
from dataclasses import dataclass, field

Chain = tuple[str, ...]  # a name and its attributes: a.b.c
Function = ast.FunctionDef | ast.AsyncFunctionDef

# Any other call may change what it is given, and the object whose method it is.
_READING_MODULES = {"math", "tl", "torch", "triton"}
_READING_FUNCTIONS = {"abs", "all", "any", "bool", "constexpr", "dict", "enumerate", "float", "frozenset", "getattr"}
_READING_FUNCTIONS |= {"hasattr", "int", "isinstance", "len", "list", "max", "min", "range", "repr", "reversed"}
_READING_FUNCTIONS |= {"round", "set", "sorted", "str", "sum", "tuple", "type", "zip"}
_READING_METHODS = {"copy", "count", "endswith", "format", "get", "index", "items", "keys", "startswith", "values"}


@dataclass(frozen=True, order=True)
class Import:
    """`module` as written, with its leading dots, and the way from there to what is bound."""

    module: str
    path: Chain = ()


@dataclass
class Names:
    binds: dict[str, list[Import]] = field(default_factory=dict)  # with the imports among its bindings
    uses: set[Chain] = field(default_factory=set)
    uses_now: set[Chain] = field(default_factory=set)  # outside the bodies of functions
    imports: set[Import] = field(default_factory=set)
    stores: set[Chain] = field(default_factory=set)  # a.b = 1, a.b[0] = 1, or b = 1 after `global b`
    touches: set[Chain] = field(default_factory=set)  # may change in place, if it is a container


def chain_of(node: ast.AST) -> Chain:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (start := chain_of(node.value)):
        return (*start, node.attr)
    return ()


def callee_of(node: ast.AST | None) -> str:
    """The last name of what a call calls."""
    chain = chain_of(node.func) if isinstance(node, ast.Call) else ()
    return chain[-1] if chain else ""


def _container(node: ast.AST) -> Chain:
    while not chain_of(node) and isinstance(node, ast.Attribute | ast.Subscript | ast.Starred | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return chain_of(node)


def _only_reads(call: ast.Call) -> bool:
    chain = chain_of(call.func)
    if isinstance(call.func, ast.Attribute):
        return call.func.attr in _READING_METHODS or (bool(chain) and chain[0] in _READING_MODULES)
    return isinstance(call.func, ast.Subscript) or callee_of(call) in _READING_FUNCTIONS  # the first is a launch


@dataclass
class _Frame:
    kind: str
    assigned: dict[str, list[Import]] = field(default_factory=dict)
    declared_global: set[str] = field(default_factory=set)


class _Walker(ast.NodeVisitor):
    """Goes in the order of evaluation. As in Triton, a name that is read before it is assigned is a global."""

    def __init__(self) -> None:
        self.names = Names()
        self.frames: list[_Frame] = []

    def _local(self, name: str) -> list[Import] | None:
        for frame in reversed(self.frames):
            if name in frame.assigned and (frame.kind != "class" or frame is self.frames[-1]):
                return frame.assigned[name]
        return None

    def _bind(self, name: str, origin: Import | None = None) -> None:
        if self.frames and name in self.frames[-1].declared_global:
            self.names.stores.add((name,))
        else:
            bound = self.frames[-1].assigned if self.frames else self.names.binds
            bound.setdefault(name, []).extend([origin] if origin else [])

    def _use(self, chain: Chain) -> None:
        origins = self._local(chain[0])
        if origins is not None:
            self.names.imports.update(Import(origin.module, origin.path + chain[1:]) for origin in origins)
            return
        self.names.uses.add(chain)
        if all(frame.kind != "function" for frame in self.frames):
            self.names.uses_now.add(chain)

    def _change(self, node: ast.AST, into: set[Chain]) -> None:
        if isinstance(node, ast.List | ast.Tuple | ast.Dict):
            for member in node.values if isinstance(node, ast.Dict) else node.elts:
                self._change(member, into)
        elif (chain := _container(node)) and self._local(chain[0]) is None:
            into.add(chain)

    def _visit_all(self, *nodes: ast.AST | None) -> None:
        for node in nodes:
            if node is not None:
                self.visit(node)

    def _visit_in(self, frame: _Frame, *nodes: ast.AST | None) -> None:
        self.frames.append(frame)
        self._visit_all(*nodes)
        self.frames.pop()

    def visit_Constant(self, node: ast.Constant) -> None:
        pass

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._use((node.id,))
        else:
            self._bind(node.id)

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._change(node, self.names.stores)
        elif chain := chain_of(node):
            return self._use(chain)
        self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> None:
        self.visit_Attribute(node)

    def visit_Call(self, node: ast.Call) -> None:
        if chain_of(node.func) in (("setattr",), ("delattr",)) and len(node.args) > 1:
            name = node.args[1].value if isinstance(node.args[1], ast.Constant) else "*"
            self._change(ast.Attribute(node.args[0], str(name)), self.names.stores)
        elif not _only_reads(node):
            owner = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            for changed in (*owner, *node.args, *(keyword.value for keyword in node.keywords)):
                self._change(changed, self.names.touches)
        self._visit_all(node.func, *node.args, *(k.value for k in node.keywords if k.arg != "launch_metadata"))

    def visit_Assign(self, node: ast.Assign) -> None:
        self._visit_all(node.value, *node.targets)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._visit_all(node.annotation, node.value, node.target if node.value or self.frames else None)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if chain := chain_of(node.target):
            self._use(chain)
        self._visit_all(node.value, node.target)

    def visit_For(self, node: ast.For) -> None:
        self._visit_all(node.iter, node.target, *node.body, *node.orelse)

    def visit_Global(self, node: ast.Global) -> None:
        if self.frames:
            self.frames[-1].declared_global.update(node.names)

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        if node.name:
            self._bind(node.name)
        self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top, *below = alias.name.split(".")
            self.names.imports.add(Import(top, tuple(below)))
            self._bind(alias.asname or top, Import(top, tuple(below) if alias.asname else ()))

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for alias in node.names:
            origin = Import("." * node.level + (node.module or ""), (alias.name,))
            self.names.imports.add(origin)
            self._bind(alias.asname or alias.name, origin)

    def _visit_function(self, arguments: ast.arguments, *body: ast.AST) -> None:
        self._visit_all(*arguments.defaults, *arguments.kw_defaults)
        self._visit_in(_Frame("function", {parameter.arg: [] for parameter in parameters_of(arguments)}), *body)

    def visit_FunctionDef(self, node: Function) -> None:
        self._visit_all(*node.decorator_list)
        if self.frames or node.decorator_list:  # a worker does not evaluate those of a plain function
            self._visit_all(node.returns, *(parameter.annotation for parameter in parameters_of(node.args)))
        self._bind(node.name)
        self._visit_function(node.args, *node.body)

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> None:
        self.visit_FunctionDef(node)

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self._visit_function(node.args, node.body)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self._visit_all(*node.decorator_list, *node.bases, *node.keywords)
        self._visit_in(_Frame("class"), *node.body)
        self._bind(node.name)

    def visit_comprehension(self, node: ast.comprehension) -> None:
        self._visit_all(node.iter, node.target, *node.ifs)

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> None:
        self._visit_in(_Frame("comprehension"), *node.generators, node.elt)

    visit_SetComp = visit_GeneratorExp = visit_ListComp

    def visit_DictComp(self, node: ast.DictComp) -> None:
        self._visit_in(_Frame("comprehension"), *node.generators, node.key, node.value)


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    listed = (*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg)
    return [parameter for parameter in listed if parameter]


def names_in(node: ast.AST) -> Names:
    walker = _Walker()
    walker.visit(node)
    return walker.names
