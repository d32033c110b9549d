"""locate.py PREFIX BINDIR LIBDIR: prints the package's folder, and the way from it to the two.

Meson's own choice of folder is not on the path of Debian's Python.
"""
import os
import site
import sys
import sysconfig

prefix, *others = sys.argv[1:]
searched = [path for path in site.getsitepackages() if path.startswith(f"{prefix}/lib/")]
usual = sysconfig.get_path("purelib", "posix_prefix", {"base": prefix})
package = os.path.join(searched[0] if searched else usual, "recrep")
print(package)
for folder in others:
    print(os.path.relpath(os.path.join(prefix, folder), package))
