"""Errors in finding or loading a module or a package, or in using another version of it."""

from hookwhy.agents.common.mcp_protocol import REFUSED_VERSION, VERSION_FIX
from hookwhy.diagnose.known_errors import (
    ANY_PYTHON_MODULE,
    MODULE_SYSTEM,
    NO_NODE_MODULE,
    NO_PYTHON_MODULE,
    OTHER_SYSTEM,
    KnownError,
)
from hookwhy.diagnose.rules.startup_codes import ISSUES, MISSING_MODULE, PROGRAM_NOT_FOUND, STARTUP_ERROR
from hookwhy.model.startup import StartupIssueKind

ROWS = (
    KnownError(
        PROGRAM_NOT_FOUND,
        r"""^\S*python[\d.]*: can't open file '(.+)': \[Errno 2\]|^\S*sh: 0: (?:cannot|Can't) open ([^\n:]+)"""
        r"""|^\S*sh: ([^\n:]+\.sh): No such file|^Can't open perl script "(.+)": No such"""
        r"|^Error: Unable to access jarfile (.+)|^\S*ruby: No such file or directory -- (.+) \(LoadError\)"
        r'|^Could not open input file: (.+)|^error: Module not found "(?!file:|\w+:)(.+)"$',
        "the file that it is told to run, `{name}`, is not there",
        "Correct the path, or restore or build the file. A relative path starts from the folder where it ran.",
    ),
    KnownError(
        PROGRAM_NOT_FOUND,
        r"can't find '__main__' module in '(.+)'|No module named ([\w.]+)\.__main__; ",
        "`{name}` is a folder or a package with no `__main__.py`, so there is nothing to run",
        "Name the script or the module in it that starts the program.",
    ),
    KnownError(
        MODULE_SYSTEM,
        r"ReferenceError: (require|module|exports|__dirname|__filename) is not defined in ES module scope",
        'Node loads {file} as an ES module, as under a package.json with "type": "module", and `{name}` is CommonJS',
        "If {file} has no `import`, `export` or top-level `await`, rename it to end in .cjs and update what names it. "
        "Otherwise write it throughout with `import`, `export` and `import.meta`.",
    ),
    KnownError(
        MODULE_SYSTEM,
        r"Cannot use (?:import statement|'import.meta') outside a module|SyntaxError: Unexpected token 'export'",
        "Node loads {file} as CommonJS, and it has syntax that needs an ES module",
        "Rename {file} to end in .mjs, update what names it, and write any `require` in it as `import`.",
        "node",
    ),
    KnownError(
        MODULE_SYSTEM,
        r"SyntaxError: await is only valid in async function|both .require\S* and top-level await are present"
        r'|Top-level await is currently not supported with the "cjs"',
        "{file} has an `await` outside an async function, which CommonJS does not allow",
        "Put that code in an `async` function, and call it.",
        "node",
    ),
    KnownError(
        MODULE_SYSTEM,
        r"Named export '(\w+)' not found\. The requested module '[^'\n]+' is a CommonJS",
        "it imports `{name}` by name from a CommonJS module, where Node does not find it",
        "Import that module's default, and take `{name}` from it.",
    ),
    KnownError(
        MODULE_SYSTEM,
        r"""needs an import (?:attribute|assertion) of "?type:? "?json""",
        "it imports a JSON file without saying so",
        'Add `with {{ type: "json" }}` to that import, or read the file and parse it.',
    ),
    KnownError(
        MODULE_SYSTEM,
        r"\bERR_REQUIRE_ESM\b",
        "it loads an ES module with `require`, which this Node.js cannot do",
        "Load it with `await import(…)`, or use Node.js 22.12 or later.",
        "node",
    ),
    KnownError(
        MISSING_MODULE,
        r"attempted relative import with no known parent package",
        "it is run as a script, and its relative imports need a package",
        "Run it with `python -m PACKAGE.MODULE`, or make the imports absolute.",
    ),
    KnownError(
        MISSING_MODULE,
        NO_PYTHON_MODULE + r"[\w.]+'; '([\w.]+)' is not a package",
        "`{name}` is a single file there, and not a package",
        "If a file of yours has the name of the module `{name}`, rename it: it hides the installed package.",
        "python",
    ),
    KnownError(
        MISSING_MODULE,
        NO_PYTHON_MODULE + r"(\w+\.[\w.]*\w)",  # Python names the first part that it cannot find
        "the Python module `{name}` cannot be imported, though its parent package is there",
        "Its parent package is there. Install the version or add-on that has `{name}`, or correct the import.",
        "python",
    ),
    KnownError(
        MISSING_MODULE,
        NO_PYTHON_MODULE + r"(pkg_resources)\b",
        "it imports `{name}`, which comes only with older versions of setuptools",
        "Upgrade the package that imports it, or install `setuptools<81` for that interpreter.",
        "python",
    ),
    KnownError(
        OTHER_SYSTEM,
        NO_PYTHON_MODULE + r"(msvcrt|winsound|winreg|win32\w+)\b",
        "it imports `{name}`, which only Windows has",
        'Import and use it only where `sys.platform == "win32"`.',
    ),
    KnownError(
        MISSING_MODULE,
        ANY_PYTHON_MODULE,
        "the Python module `{name}` cannot be imported",
        "If `{name}` is part of the project, put its folder on PYTHONPATH. Otherwise install the package that "
        "provides it for that interpreter, or use the one that has it.",
        "python",
    ),
    KnownError(
        MISSING_MODULE,
        r"partially initialized module '([\w.]+)'|^AttributeError: module '(json|re|logging|random)' has no attribute "
        r"'(?:loads?|dumps?|compile|search|match|getLogger|basicConfig|choice|randint)'",
        "the module `{name}` lacks a name that is used, as when a local file hides it or two modules import each other",
        "Rename any file of yours that has the name of a module that it needs, or remove the circular import.",
    ),
    KnownError(
        MISSING_MODULE,
        r"ImportError: cannot import name '(\w+)' from '[\w.]+' \((?!.*-packages/)",
        "the Python module that it imports `{name}` from has no such name",
        "Correct the import, and check that the file in the error is the module that is meant.",
        "python",
    ),
    KnownError(
        MISSING_MODULE,
        r"AttributeError: 'Server' object has no attribute '(list_(?:tools|resources|prompts)|call_tool)'"
        r"|ImportError: cannot import name '(McpError)' from 'mcp(?:\.shared\.exceptions)?'",
        "it uses `{name}` of version 1 of the Python MCP SDK, which version 2 does not have",
        'It is written for version 1 of the MCP SDK. Install `mcp<2` for it, as with `uvx --with "mcp<2"`.',
        "python",
    ),
    KnownError(
        MISSING_MODULE,
        r"ImportError: cannot import name '(\w+)' from '[\w.]+' \(",
        "the installed version of a Python module has no `{name}`",
        "Install the version that the script was written for.",
        "python",
    ),
    KnownError(
        STARTUP_ERROR,
        r"^Error: Server does not support (\w+) \(required for .*\n +at \S*assertRequestHandlerCapability",
        "it registers a handler for `{name}` without declaring that capability, which its MCP SDK refuses",
        "Add `{name}: {{}}` to the server's `capabilities`. If a library makes that call, upgrade the library.",
    ),
    KnownError(
        STARTUP_ERROR,
        rf"^initialize was refused with error .*{REFUSED_VERSION}",
        "it refuses the protocol version that its client offers",
        VERSION_FIX,
    ),
    KnownError(
        MISSING_MODULE,
        r"TypeError: (?:FastMCP|MCPServer)\.\w+\(\) got an unexpected keyword argument '(\w+)'",
        "the installed version of its MCP library does not take `{name}` there",
        "Install the version of `mcp` or `fastmcp` that it was written for, or take `{name}` out of that call.",
        "python",
    ),
    KnownError(
        ISSUES[StartupIssueKind.REJECTED],
        r"(?:Error: .*|input_value=')server/discover",
        "it does not survive `server/discover`, the first request of newer MCP clients",
        "Upgrade its MCP SDK, or have it respond to a method that it does not know with the error -32601.",
    ),
    KnownError(
        MISSING_MODULE,
        r"inputSchema must be a Zod schema or raw shape",
        "it gives a tool's input as plain JSON Schema, which the MCP SDK rejects from version 1.28 on",
        "Describe the input with Zod. If the server is not yours, upgrade it, or pin its SDK below 1.28.",
    ),
    KnownError(
        MISSING_MODULE,
        r"^Can't locate (\S+)\.pm in @INC|cannot load such file -- ([^/\s]\S*) \(LoadError\)",
        "the module `{name}` is not installed",
        "Install it for the Perl or Ruby that runs the script.",
    ),
    KnownError(
        MISSING_MODULE,
        r"Failed opening required '[^'\n]*vendor/autoload\.php'",
        "its Composer packages are not installed where it looks for them",
        "Run `composer install` in the folder of its composer.json.",
    ),
    KnownError(
        MODULE_SYSTEM,
        r"(?:Cannot find module|Directory import) '(/[^'\n]*/[\w-]+)' (?:is not supported .*)?imported from",
        "it imports `{name}` with no file extension, and Node adds none in an ES module",
        "Name the whole file in the import, as in `name.js` or `name/index.js`.",
    ),
    KnownError(
        MISSING_MODULE,
        r"""No "exports" main defined in |Package subpath '[^'\n]+' is not defined by "exports\"""",
        "the installed version of a Node package does not export what it imports",
        "Import a path that the package exports, or install the version that the script was written for.",
    ),
    KnownError(
        MISSING_MODULE,
        r"The requested module '[^'\n]+' does not provide an export named '(\w+)'",
        "a module that it imports has no export `{name}`",
        "Install the version of that module which has `{name}`, or correct the import.",
    ),
    KnownError(
        MISSING_MODULE,
        rf"(?:{NO_NODE_MODULE}.*?(?:\nRequire stack:\n.*?)?|^npm \S+ ENOTEMPTY: .*?)/(_npx/[0-9a-f]{{16}})/",
        "the copy that npx installed is incomplete",
        "npx's copy is incomplete. Delete `{name}` in the folder that `npm config get cache` prints, and npx installs "
        "it afresh. If it then fails again, that release is broken: ask for an earlier version.",
        "node",
    ),
    KnownError(
        MISSING_MODULE,
        NO_NODE_MODULE + r"""([./][^'"\n]*)|cannot load such file -- (/.+) \(LoadError\)""",
        "the file `{name}` cannot be loaded",
        "Check the path, and build it first if need be.",
    ),
    KnownError(
        MISSING_MODULE,
        NO_NODE_MODULE + r"""((?:@/|[~#$]|node:)[^'"\n]*)|No such built-in module: (\S+)"""
        r'|Could not resolve: "(node:[^"\n]+)',
        "`{name}` is neither a package nor a module of the Node.js or Bun that runs it",
        "Correct the name. Node does not read path aliases from tsconfig.json: write a relative path for one.",
        "node",
    ),
    KnownError(
        MISSING_MODULE,
        NO_NODE_MODULE + r"""([^'"\n]+)""",
        "the Node package `{name}` is not installed",
        "Install its packages: run `npm install`, or the project's own package manager, in the folder of a "
        "package.json that lists this one. Node does not look in global ones.",
        "node",
    ),
    KnownError(
        MISSING_MODULE,
        r"Could not locate the bindings file",
        "a native package has not been built for this Node.js",
        "Run `npm rebuild` where it is installed, with the Node.js that starts it. For npx, install it afresh.",
        "node",
    ),
    KnownError(
        MISSING_MODULE,
        r"NODE_MODULE_VERSION \d+",
        "a native package was built for another version of Node.js",
        "Run `npm rebuild` with the Node.js that starts it.",
        "node",
    ),
    KnownError(
        MISSING_MODULE,
        r'^error: (?:Import|Relative import path) "([^"\n]+)" not (?:a dependency|prefixed)',
        "Deno does not know the package `{name}`",
        "Import it as `npm:{name}`, or as `node:{name}` if it is one of Node's own modules.",
    ),
)
