"""The modules that Spark's Python has imported by the time that a job's code runs.

Measured with PySpark 3.5 and 4.3 on Python 3.10 to 3.13. A test checks the installed pair.
"""

_NAMES = """
    abc array ast atexit base64 binascii bisect builtins bz2 cProfile calendar codecs collections
    contextlib copy copyreg ctypes dataclasses datetime decimal dis encodings enum errno
    faulthandler fcntl filecmp fnmatch functools gc genericpath glob grp hashlib heapq hmac
    importlib inspect io ipaddress itertools json keyword linecache locale logging lzma marshal
    math ntpath numbers opcode operator os pathlib pickle pkgutil platform posix posixpath profile
    pstats pwd py4j pydoc pyspark queue random re reprlib resource runpy select selectors shlex
    shutil signal site socket socketserver sre_compile sre_constants sre_parse stat string struct
    subprocess sys sysconfig tempfile textwrap threading time token tokenize traceback types typing
    urllib uuid warnings weakref xxsubtype zipfile zipimport zlib zoneinfo
"""
PRELOADED = frozenset(_NAMES.split())
